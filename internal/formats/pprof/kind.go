package pprof

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/store"
)

// kindOf infers what a profile measures, which the format does not say.
func kindOf(p *profile.Profile, fileName string) store.Kind {
	var period string
	if p.PeriodType != nil {
		period = p.PeriodType.Type
	}
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool { return hasAnyPrefix(t.Type, prefixes...) })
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
	return store.Kind(cmp.Or(period, p.SampleType[0].Type, "unknown"))
}

// contentionKind tells two profiles that have the same types apart. Go charges a mutex
// profile to whoever unlocks, and a block profile to whoever waits.
func contentionKind(p *profile.Profile, fileName string) store.Kind {
	for _, s := range p.Sample {
		if len(s.Location) == 0 || len(s.Location[0].Line) == 0 {
			continue
		}
		switch leaf := s.Location[0].Line[0].Function.Name; {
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

// modeOf says how the values of a type combine. A profile with a duration holds the
// difference over that time already.
func modeOf(name string, duration time.Duration) store.Mode {
	switch {
	case hasAnyPrefix(name, "inuse_", "goroutine") || slices.Contains([]string{"objects", "space", "threadcreate", "thread"}, name):
		return store.Snapshot
	case duration == 0 && (hasAnyPrefix(name, "alloc_") || name == "contentions" || name == "delay"):
		return store.Cumulative
	}
	return store.Rate
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
