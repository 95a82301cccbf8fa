// Package cgroup reads the memory limit of this process's control group, and its OOM kills. Each
// function takes the root of the file system.
package cgroup

import (
	"io/fs"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A group is a folder, and the names that its version gives the files.
type group struct{ dir, limit, events string }

// groups yields the process's memory cgroup and then its parents. A container may see its own
// group as the root, where the walk up ends too.
func groups(root fs.FS) iter.Seq[group] {
	return func(yield func(group) bool) {
		memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
		for line := range strings.Lines(string(memberships)) {
			fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
			mount := group{"sys/fs/cgroup", "memory.max", "memory.events"}
			switch {
			case len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), "memory"):
				mount = group{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.oom_control"}
			case len(fields) < 3 || fields[1] != "":
				continue
			}
			for name := path.Join("/", fields[2]); ; name = path.Dir(name) {
				if !yield(group{path.Join(mount.dir, name), mount.limit, mount.events}) {
					return
				}
				if name == "/" {
					break
				}
			}
		}
	}
}

// MemoryLimit returns the tightest limit of the group and its parents, or 0.
func MemoryLimit(root fs.FS) (limit int64) {
	const unlimited = 1 << 60 // version 1 has no word for it
	for g := range groups(root) {
		text, _ := fs.ReadFile(root, path.Join(g.dir, g.limit))
		if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && n > 0 && n < unlimited && (limit == 0 || n < limit) {
			limit = n
		}
	}
	return limit
}

// OOMKills returns how many processes of the nearest group that counts them have been killed for
// lack of memory, or 0.
func OOMKills(root fs.FS) int64 {
	for g := range groups(root) {
		text, _ := fs.ReadFile(root, path.Join(g.dir, g.events))
		for line := range strings.Lines(string(text)) {
			if count, ok := strings.CutPrefix(line, "oom_kill "); ok {
				n, _ := strconv.ParseInt(strings.TrimSpace(count), 10, 64)
				return max(n, 0)
			}
		}
	}
	return 0
}
