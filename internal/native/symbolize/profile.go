package symbolize

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/store"
)

// Profile names the frames of p that have only an address, in place, and returns why some could not
// be. p must not have been written yet. recorded is when it was made, at the latest.
func Profile(p *store.Profile, opts Options, recorded time.Time) (warnings []string) {
	n := &namer{
		binaries: newBinaries(opts, Recording{Ended: recorded}, func(text string) { warnings = append(warnings, text) }),
		profile:  p, of: map[*store.Mapping]*binary{},
	}
	defer n.close()
	if !slices.ContainsFunc(p.Mappings, func(m *store.Mapping) bool { return !m.HasFunctions }) {
		return nil
	}
	stacks, frames := map[*store.Stack]bool{}, map[*store.Frame]bool{}
	for _, sample := range p.Samples {
		for s := sample.Stack; s != nil && !stacks[s]; s = s.Caller {
			stacks[s] = true
			if f := s.Frame; len(f.Lines) == 0 && f.Mapping != nil && !frames[f] {
				frames[f] = true
				n.name(f)
			}
		}
	}
	return warnings
}

type namer struct {
	*binaries
	profile *store.Profile
	of      map[*store.Mapping]*binary
}

func (n *namer) name(f *store.Frame) {
	m := f.Mapping
	b, known := n.of[m]
	if !known {
		b = n.binaryOf(m)
		n.of[m] = b
	}
	if b == nil {
		return
	}
	offset := f.Address - m.Start + m.Offset
	if m.Start == 0 && m.Offset == 0 && b.object != nil { // a made-up mapping: the addresses are the linker's
		var isCode bool
		if offset, isCode = b.object.Offset(f.Address); !isCode {
			return
		}
	}
	var start uint64
	if start, f.Lines = n.locate(b, offset); len(f.Lines) == 0 {
		f.Address -= min(offset-start, f.Address-m.Start)
	} else {
		m.HasFunctions = true
	}
}

func (n *namer) binaryOf(m *store.Mapping) *binary {
	w := wanted{path: m.File, buildID: m.BuildID}
	if m.BuildID == "" && m.Start != 0 {
		w.codeEnd = m.Limit - m.Start + m.Offset
	}
	// As for pprof, a binary that is like no mapping's name stands for the program.
	if m == n.profile.Mappings[0] && m.BuildID == "" {
		for _, named := range n.opts.Binaries {
			if !slices.ContainsFunc(n.profile.Mappings, func(m *store.Mapping) bool { return path.Base(m.File) == filepath.Base(named) }) {
				w.path = named
			}
		}
	}
	if w.path == "" && w.buildID == "" || strings.HasPrefix(w.path, "[") {
		return nil
	}
	b := n.get(w)
	if b.object != nil && m.BuildID == "" {
		m.BuildID = b.object.BuildID
	}
	return b
}
