package pprof

import (
	"io"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/store"
)

// Write writes p as a gzipped protobuf.
func Write(w io.Writer, p *store.Profile) error { return build(p).Write(w) }

// WriteUncompressed is Write without the gzip.
func WriteUncompressed(w io.Writer, p *store.Profile) error { return build(p).WriteUncompressed(w) }

func build(p *store.Profile) *profile.Profile {
	b := builder{
		Profile: &profile.Profile{
			DefaultSampleType: p.DefaultType, DurationNanos: int64(p.Duration),
			PeriodType: &profile.ValueType{Type: p.PeriodType.Name, Unit: p.PeriodType.Unit}, Period: p.Period,
			Comments: p.Comments, DocURL: p.DocURL, DropFrames: p.DropFrames, KeepFrames: p.KeepFrames,
		},
		mappings:  map[*store.Mapping]*profile.Mapping{},
		locations: map[*store.Frame]*profile.Location{},
		functions: map[store.Line]*profile.Function{},
	}
	if !p.Time.IsZero() {
		b.TimeNanos = p.Time.UnixNano()
	}
	for _, t := range p.Types {
		b.SampleType = append(b.SampleType, &profile.ValueType{Type: t.Name, Unit: t.Unit})
	}
	for _, m := range p.Mappings {
		b.mapping(m)
	}
	for _, s := range p.Samples {
		out := &profile.Sample{Value: s.Values}
		for stack := s.Stack; stack != nil; stack = stack.Caller {
			out.Location = append(out.Location, b.location(stack.Frame))
		}
		setLabels(out, s.Labels)
		b.Sample = append(b.Sample, out)
	}
	return b.Profile
}

type builder struct {
	*profile.Profile
	mappings  map[*store.Mapping]*profile.Mapping
	locations map[*store.Frame]*profile.Location
	functions map[store.Line]*profile.Function // by the line less its position
}

func (b *builder) mapping(m *store.Mapping) *profile.Mapping {
	if m != nil && b.mappings[m] == nil {
		b.mappings[m] = &profile.Mapping{
			ID: uint64(len(b.Mapping) + 1), File: m.File, BuildID: m.BuildID, Start: m.Start, Limit: m.Limit, Offset: m.Offset,
			HasFunctions: m.HasFunctions, HasFilenames: m.HasFilenames, HasLineNumbers: m.HasLineNumbers, HasInlineFrames: m.HasInlineFrames,
		}
		b.Mapping = append(b.Mapping, b.mappings[m])
	}
	return b.mappings[m]
}

func (b *builder) location(f *store.Frame) *profile.Location {
	l := b.locations[f]
	if l == nil {
		l = &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: b.mapping(f.Mapping), Address: f.Address, IsFolded: f.Folded}
		for _, line := range f.Lines {
			l.Line = append(l.Line, profile.Line{Function: b.function(line), Line: line.Line, Column: line.Column})
		}
		b.locations[f], b.Location = l, append(b.Location, l)
	}
	return l
}

func (b *builder) function(l store.Line) *profile.Function {
	l.Line, l.Column = 0, 0
	fn := b.functions[l]
	if fn == nil {
		fn = &profile.Function{ID: uint64(len(b.Function) + 1), Name: l.Function, SystemName: l.SystemName, Filename: l.File, StartLine: l.StartLine}
		b.functions[l], b.Function = fn, append(b.Function, fn)
	}
	return fn
}

func setLabels(s *profile.Sample, labels []store.Label) {
	if len(labels) == 0 {
		return
	}
	s.Label, s.NumLabel, s.NumUnit = map[string][]string{}, map[string][]int64{}, map[string][]string{}
	for _, l := range labels {
		if !l.Numeric {
			s.Label[l.Key] = append(s.Label[l.Key], l.Value)
			continue
		}
		if l.Number == 0 && l.Unit == "" {
			l.Unit = impliedUnit(l.Key) // pprof drops a label that is all zeros
		}
		s.NumLabel[l.Key], s.NumUnit[l.Key] = append(s.NumLabel[l.Key], l.Number), append(s.NumUnit[l.Key], l.Unit)
	}
}

// impliedUnit returns the unit that pprof assumes for a label that has none.
func impliedUnit(key string) string {
	if key == "request" || key == "alignment" {
		return "bytes"
	}
	return key
}
