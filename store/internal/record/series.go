package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/units"
	"github.com/profstore/profstore/store/model"
)

// A Series is what successive profiles, or timestamped samples, have in common. A chunk defines it once.
type Series struct {
	Kind        model.Kind
	Types       []model.ValueType
	DefaultType string
	PeriodType  model.ValueType
	DocURL      string
	DropFrames  string
	KeepFrames  string
	LabelKeys   []string // of its samples, so that a query knows where labels can match

	Timed    bool // it is of timestamped samples
	Interval time.Duration

	CPUTime *cputime.Rule // follows from the rest, in a series that was decoded; nil if it has none
}

// SeriesOf returns the series that a profile belongs to.
func SeriesOf(p *model.Profile) *Series {
	keys := map[string]bool{}
	for _, s := range p.Samples {
		for _, l := range s.Labels {
			keys[l.Key] = true
		}
	}
	return &Series{
		Kind: p.Kind, Types: slices.Clone(p.Types), DefaultType: p.DefaultType, PeriodType: p.PeriodType,
		DocURL: p.DocURL, DropFrames: p.DropFrames, KeepFrames: p.KeepFrames,
		LabelKeys: slices.Sorted(maps.Keys(keys)),
	}
}

// A Lineage is the kind and types of a series, encoded. Within a session, each profile
// follows on from the last of its lineage.
type Lineage string

// Lineage returns the lineage that the series belongs to.
func (s *Series) Lineage() Lineage {
	var e wire.Encoder
	e.Text(string(s.Kind))
	e.Count(len(s.Types))
	for _, t := range s.Types {
		e.Text(t.Name)
		e.Text(t.Unit)
		e.Byte(byte(t.Mode))
	}
	return Lineage(e)
}

// Encode returns the definition of s.
func (s *Series) Encode() []byte {
	e := wire.Encoder(s.Lineage())
	for _, text := range []string{s.DefaultType, s.PeriodType.Name, s.PeriodType.Unit, s.DocURL, s.DropFrames, s.KeepFrames} {
		e.Text(text)
	}
	e.Count(len(s.LabelKeys))
	for _, key := range s.LabelKeys {
		e.Text(key)
	}
	e.Bool(s.Timed)
	e.Varint(int64(s.Interval))
	return e
}

// DecodeSeries reads a series' definition.
func DecodeSeries(definition []byte) (*Series, error) {
	d := wire.NewDecoder(definition)
	s := &Series{Kind: model.Kind(d.Text())}
	s.Types = wire.List(&d, func() model.ValueType {
		return model.ValueType{Name: d.Text(), Unit: d.Text(), Mode: model.Mode(d.Byte())}
	})
	s.DefaultType, s.PeriodType = d.Text(), model.ValueType{Name: d.Text(), Unit: d.Text()}
	s.DocURL, s.DropFrames, s.KeepFrames = d.Text(), d.Text(), d.Text()
	s.LabelKeys = wire.List(&d, d.Text)
	s.Timed, s.Interval = d.Bool(), time.Duration(d.Varint())
	if d.Err() != nil {
		return nil, d.Err()
	}
	rule, ok := cputime.ForProfile(s.Kind, s.Types, s.PeriodType)
	if s.Timed {
		rule, ok = cputime.ForSamples(s.Kind, s.Types, s.Interval)
	}
	if ok {
		s.CPUTime = &rule
	}
	return s, (&model.Profile{Kind: s.Kind, Types: s.Types}).Check()
}

// Columns marks the types that have a mode.
func (s *Series) Columns(mode model.Mode) []bool {
	marks := make([]bool, len(s.Types))
	for i, t := range s.Types {
		marks[i] = t.Mode == mode
	}
	return marks
}

// Has reports whether any of the types has the mode.
func (s *Series) Has(mode model.Mode) bool { return slices.Contains(s.Columns(mode), true) }

// Chains reports whether profiles are like their predecessors, and so are stored as
// changes from them.
func (s *Series) Chains() bool { return s.Has(model.Cumulative) || s.Has(model.Snapshot) }

func (s *Series) String() string {
	var types []string
	for _, t := range s.Types {
		types = append(types, t.String())
	}
	return fmt.Sprintf("%s: %s", s.Kind, strings.Join(types, ", "))
}

// Find returns the position of the type NAME or NAME/UNIT, or -1. A unit also matches
// those that convert to it.
func (s *Series) Find(spec string) int {
	for i, t := range s.Types {
		if unit, ok := strings.CutPrefix(spec, t.Name+"/"); t.Name == spec || ok && units.Of(unit).Family == units.Of(t.Unit).Family {
			return i
		}
	}
	return -1
}
