package scraper

import (
	"hash/maphash"
	"slices"

	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/store"
)

// A process is what the profiles so far tell of a target. /debug/pprof does not say which process
// answers, and being unreachable for a while proves nothing, so a restart is told from two signs.
type process struct {
	seed maphash.Seed
	// Where Linux put its own code, which it picks at random for each process.
	vdso uint64
	// A cumulative value of each stack. Neither ever goes away.
	totals map[store.Kind]map[uint64]int64

	buildIDs pprofconv.BuildIDs
}

func newProcess() *process {
	return &process{seed: maphash.MakeSeed(), totals: map[store.Kind]map[uint64]int64{}, buildIDs: pprofconv.BuildIDs{}}
}

// take reports whether p can be of the same process. If so it remembers p, and gives it that process's build IDs.
func (known *process) take(p *store.Profile) bool {
	same := known.follows(p)
	if same {
		known.buildIDs.Restore(p)
	}
	return same
}

func (known *process) follows(p *store.Profile) bool {
	for _, m := range p.Mappings {
		if m.File != "[vdso]" {
			continue
		}
		if known.vdso != 0 && known.vdso != m.Start {
			return false
		}
		known.vdso = m.Start
	}
	column := slices.IndexFunc(p.Types, func(t store.ValueType) bool { return t.Mode == store.Cumulative })
	if column < 0 {
		return true
	}
	totals := map[uint64]int64{}
	for _, s := range p.Samples {
		var stack maphash.Hash
		stack.SetSeed(known.seed)
		for call := s.Stack; call != nil; call = call.Caller {
			maphash.WriteComparable(&stack, call.Frame.Address)
		}
		totals[stack.Sum64()] += s.Values[column]
	}
	for stack, before := range known.totals[p.Kind] {
		if totals[stack] < before {
			return false
		}
	}
	known.totals[p.Kind] = totals
	return true
}
