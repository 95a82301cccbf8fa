package symbolize

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/profstore/profstore/internal/native/perfevent"
	"github.com/profstore/profstore/internal/native/unwind"
	"github.com/profstore/profstore/store"
)

// maxRegions is the kernel's own default limit on the mappings of a process.
const maxRegions = 1 << 16

// A process is the code that one process has mapped, and its threads.
type process struct {
	pid     int32
	name    string
	threads map[int32]*store.Thread

	regions []region // by address
	shared  bool     // a parent or a child has the same slice
	perfMap *perfMap
	tracker *Tracker
}

// A region is some mapped code. It has no file if the code was generated.
type region struct {
	start, end, offset uint64
	file               *mappedFile
}

// A mappedFile is opened when it is first needed.
type mappedFile struct {
	wanted
	binary *binary
}

func isGenerated(path string) bool {
	return path != vdsoPath && (!strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//anon") ||
		strings.HasPrefix(path, "/memfd:") || strings.HasPrefix(path, "/anon_hugepage") || strings.HasPrefix(path, "/dev/zero"))
}

// add replaces whatever was mapped there.
func (p *process) add(m *perfevent.Mmap) (added region) {
	added = region{start: m.Start, end: m.Start + m.Size, offset: m.Offset}
	if added.end <= added.start || len(p.regions) >= maxRegions {
		return region{}
	}
	if m.Path == vdsoPath {
		added.offset = 0
	}
	if !isGenerated(m.Path) {
		added.file = &mappedFile{wanted: wanted{path: m.Path, buildID: m.BuildID, inode: m.Inode, generation: m.Generation}}
	}
	if p.shared {
		p.regions, p.shared = slices.Clone(p.regions), false
	}
	from := sort.Search(len(p.regions), func(i int) bool { return p.regions[i].end > added.start })
	to := sort.Search(len(p.regions), func(i int) bool { return p.regions[i].start >= added.end })
	with := []region{added}
	if from < to {
		if before := p.regions[from]; before.start < added.start {
			before.end = added.start
			with = []region{before, added}
		}
		if after := p.regions[to-1]; after.end > added.end {
			after.start, after.offset = added.end, after.offset+added.end-after.start
			with = append(with, after)
		}
	}
	p.regions = slices.Replace(p.regions, from, to, with...)
	return added
}

// find returns the binary at an address, which is nil for generated code.
func (p *process) find(address uint64) (b *binary, offset uint64, isCode bool) {
	i := sort.Search(len(p.regions), func(i int) bool { return p.regions[i].end > address })
	if i == len(p.regions) || p.regions[i].start > address {
		return nil, 0, false
	}
	r := &p.regions[i]
	return p.open(r.file), address - r.start + r.offset, true
}

func (p *process) open(f *mappedFile) *binary {
	if f == nil {
		return nil
	}
	if t := p.tracker; f.binary == nil && t.live() {
		// It may have been deleted already, or be in another mount namespace.
		f.binary = t.binaries.get(f.wanted, fmt.Sprintf("/proc/%d/root%s", p.pid, f.path), fmt.Sprintf("/proc/%d/exe", p.pid))
	} else if f.binary == nil {
		if f.buildID == "" {
			f.buildID = t.buildIDs[f.path]
		}
		f.binary = t.binaries.get(f.wanted)
	}
	return f.binary
}

// Rule implements unwind.Code.
func (p *process) Rule(address uint64) (rule *unwind.Rule, isCode bool) {
	b, offset, isCode := p.find(address)
	if b != nil {
		rule = b.rule(offset)
	}
	return rule, isCode
}

func (p *process) frame(address uint64) *store.Frame {
	switch b, offset, isCode := p.find(address); {
	case b != nil:
		return p.tracker.binaries.frame(b, offset)
	case !isCode:
		return unknownCode
	}
	return p.perfMap.frame(address)
}

func (p *process) rename(tid int32, name string) {
	if tid == p.pid {
		p.name = name
	}
	if p.threads[tid] == nil {
		p.tracker.threads++
	}
	p.threads[tid] = &store.Thread{Name: name, ID: int64(tid), Main: tid == p.pid, PID: int64(p.pid), ProcessName: p.name}
}

func (p *process) thread(tid int32) *store.Thread {
	if p.threads[tid] == nil {
		p.rename(tid, p.name)
	}
	return p.threads[tid]
}
