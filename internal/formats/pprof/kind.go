package pprof

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profstore/profstore/store"
)

// statedKind returns the kind that the first line of one of Go's text profiles gives, if any.
// Their stacks have no names to tell it by.
func statedKind(data []byte) store.Kind {
	switch {
	case bytes.HasPrefix(data, []byte("--- contention:")):
		return store.Block
	case bytes.HasPrefix(data, []byte("--- mutex:")):
		return store.Mutex
	}
	return ""
}

// KindOf infers what a profile measures, which the format does not say.
func KindOf(p *store.Profile, fileName string) store.Kind {
	period := p.PeriodType.Name
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(p.Types, func(t store.ValueType) bool { return hasAnyPrefix(t.Name, prefixes...) })
	}
	switch {
	case has("wall") || hasAnyPrefix(period, "wall"):
		return store.Wall
	case has("cpu") || period == "cpu":
		return store.CPU
	case has("alloc_", "inuse_", "objects", "space"):
		return store.Heap
	case has("contentions", "delay"):
		return contentionKind(p, fileName)
	case has("goroutineleak"):
		return "goroutineleak"
	case has("goroutine"):
		return store.Goroutine
	case period == "" && has("sample"):
		return store.CPU
	}
	return store.Kind(cmp.Or(period, p.Types[0].Name, "unknown"))
}

// contentionKind tells two profiles that have the same types apart. Go charges a mutex
// profile to whoever unlocks, and a block profile to whoever waits.
func contentionKind(p *store.Profile, fileName string) store.Kind {
	for _, s := range p.Samples {
		if s.Stack == nil || len(s.Stack.Frame.Lines) == 0 {
			continue
		}
		switch leaf := s.Stack.Frame.Lines[0].Function; {
		case !hasAnyPrefix(leaf, "runtime.", "sync.", "internal/sync."):
		case strings.Contains(strings.ToLower(leaf), "unlock") || strings.Contains(leaf, "LostContended"):
			return store.Mutex
		default:
			return store.Block
		}
	}
	if strings.Contains(strings.ToLower(filepath.Base(fileName)), "block") {
		return store.Block
	}
	return store.Mutex
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
