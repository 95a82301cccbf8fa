package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTimelineExportsHoldWhatTopShows(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("import", "testdata/profiles/cpu.pb.gz", "testdata/profiles/heap.pb.gz")
	costliest := u.top().Functions[0].Name
	for _, selection := range []string{
		"--focus " + costliest, "--ignore " + costliest, "--type inuse_space", "--type inuse_objects --ignore runtime.allocm", "--type alloc_objects",
	} {
		flags := strings.Fields(selection)
		for _, format := range []string{"jsonl", "firefox"} {
			file, other := filepath.Join(t.TempDir(), "export"), newUser(t)
			u.run(slices.Concat([]string{"export", "--format", format, "-o", file}, flags)...)
			other.run("import", file)
			if got, want := other.top().Total, u.top(flags...).Total; got != want || want == 0 {
				t.Errorf("%s %s: the file has %d, and top shows %d", format, selection, got, want)
			}
		}
	}
}
