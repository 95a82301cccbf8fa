// Package pprofconv turns the pprof library's types into the store's. The recorder and the reader
// of pprof files share it.
package pprofconv

import (
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/store"
)

// Header returns a profile with neither samples nor kind, and the frame of each location.
func Header(p *profile.Profile) (*store.Profile, []store.Frame) {
	out := &store.Profile{
		Duration: time.Duration(max(p.DurationNanos, 0)), DefaultType: p.DefaultSampleType,
		Period: p.Period, Comments: p.Comments, DocURL: p.DocURL, DropFrames: p.DropFrames, KeepFrames: p.KeepFrames,
	}
	if p.TimeNanos != 0 {
		out.Time = time.Unix(0, p.TimeNanos)
	}
	if p.PeriodType != nil {
		out.PeriodType = store.ValueType{Name: p.PeriodType.Type, Unit: p.PeriodType.Unit}
	}
	for _, t := range p.SampleType {
		out.Types = append(out.Types, store.ValueType{Name: t.Type, Unit: t.Unit, Mode: ModeOf(t.Type, out.Duration)})
	}
	mappings := map[*profile.Mapping]*store.Mapping{}
	for _, m := range p.Mapping {
		mappings[m] = &store.Mapping{
			File: m.File, BuildID: m.BuildID, Start: m.Start, Limit: m.Limit, Offset: m.Offset,
			HasFunctions: m.HasFunctions, HasFilenames: m.HasFilenames, HasLineNumbers: m.HasLineNumbers, HasInlineFrames: m.HasInlineFrames,
		}
		out.Mappings = append(out.Mappings, mappings[m])
	}
	frames := make([]store.Frame, len(p.Location))
	for i, l := range p.Location {
		frames[i] = frameOf(l, mappings[l.Mapping])
	}
	return out, frames
}

func frameOf(l *profile.Location, mapping *store.Mapping) store.Frame {
	f := store.Frame{Mapping: mapping, Address: l.Address, Folded: l.IsFolded, Lines: make([]store.Line, len(l.Line))}
	for i, line := range l.Line {
		fn := line.Function
		f.Lines[i] = store.Line{
			Function: fn.Name, SystemName: fn.SystemName, File: fn.Filename, StartLine: fn.StartLine,
			Line: line.Line, Column: line.Column,
		}
	}
	return f
}

// Labels returns the labels of a sample.
func Labels(s *profile.Sample) (labels []store.Label) {
	for key, values := range s.Label {
		for _, value := range values {
			labels = append(labels, store.Label{Key: key, Value: value})
		}
	}
	for key, numbers := range s.NumLabel {
		for i, n := range numbers {
			l := store.Label{Key: key, Numeric: true, Number: n}
			if units := s.NumUnit[key]; i < len(units) {
				l.Unit = units[i]
			}
			labels = append(labels, l)
		}
	}
	return labels
}

// ModeOf says how the values of a type combine. A profile with a duration holds the
// difference over that time already.
func ModeOf(name string, duration time.Duration) store.Mode {
	switch {
	case strings.HasPrefix(name, "inuse_"), strings.HasPrefix(name, "goroutine"),
		slices.Contains([]string{"objects", "space", "threadcreate", "thread"}, name):
		return store.Snapshot
	case duration == 0 && (strings.HasPrefix(name, "alloc_") || name == "contentions" || name == "delay"):
		return store.Cumulative
	}
	return store.Rate
}
