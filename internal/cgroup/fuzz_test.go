package cgroup

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

// anyGroup gives every file of every group the same text.
type anyGroup struct {
	t                 *testing.T
	memberships, text string
}

func (g anyGroup) Open(name string) (fs.File, error) {
	text := g.text
	if name == "proc/self/cgroup" {
		text = g.memberships
	} else if !strings.HasPrefix(name, "sys/fs/cgroup/") || strings.Contains(name, "/../") {
		g.t.Errorf("%q is no file of a group", name)
	}
	return fstest.MapFS{"file": {Data: []byte(text)}}.Open("file")
}

func FuzzFiles(f *testing.F) {
	f.Add("0::/a/b\n", "500\n")
	f.Add("5:cpu:/x\n4:cpu,memory:/../docker\n0::/\n", "oom 1\noom_kill 2\n")
	f.Add("0::/\n", "-1\n")
	f.Add("0::/\n", "oom_kill -1\n")
	f.Fuzz(func(t *testing.T, memberships, text string) {
		root := anyGroup{t, memberships, text}
		if limit, kills := MemoryLimit(root), OOMKills(root); limit < 0 || limit >= 1<<60 || kills < 0 {
			t.Errorf("the limit is %d, and there were %d kills", limit, kills)
		}
	})
}
