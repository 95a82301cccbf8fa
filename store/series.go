package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/wire"
)

// A series is what successive profiles, or timestamped samples, have in common. A chunk defines it once.
type series struct {
	kind        Kind
	types       []ValueType
	defaultType string
	periodType  ValueType
	docURL      string
	dropFrames  string
	keepFrames  string
	labelKeys   []string // of its samples, so that a query knows where labels can match

	timed    bool // it is of timestamped samples
	interval time.Duration
}

func seriesOf(p *Profile) *series {
	keys := map[string]bool{}
	for _, s := range p.Samples {
		for _, l := range s.Labels {
			keys[l.Key] = true
		}
	}
	return &series{
		kind: p.Kind, types: slices.Clone(p.Types), defaultType: p.DefaultType, periodType: p.PeriodType,
		docURL: p.DocURL, dropFrames: p.DropFrames, keepFrames: p.KeepFrames,
		labelKeys: slices.Sorted(maps.Keys(keys)),
	}
}

// A lineage is the kind and types of a series, encoded. Within a session, each profile
// follows on from the last of its lineage.
type lineage string

func (s *series) lineage() lineage {
	var e wire.Encoder
	e.Text(string(s.kind))
	e.Count(len(s.types))
	for _, t := range s.types {
		e.Text(t.Name)
		e.Text(t.Unit)
		e.Byte(byte(t.Mode))
	}
	return lineage(e)
}

func (s *series) encode() []byte {
	e := wire.Encoder(s.lineage())
	for _, text := range []string{s.defaultType, s.periodType.Name, s.periodType.Unit, s.docURL, s.dropFrames, s.keepFrames} {
		e.Text(text)
	}
	e.Count(len(s.labelKeys))
	for _, key := range s.labelKeys {
		e.Text(key)
	}
	e.Bool(s.timed)
	e.Varint(int64(s.interval))
	return e
}

func decodeSeries(definition []byte) (*series, error) {
	d := wire.NewDecoder(definition)
	s := &series{kind: Kind(d.Text())}
	s.types = wire.List(&d, func() ValueType { return ValueType{Name: d.Text(), Unit: d.Text(), Mode: Mode(d.Byte())} })
	s.defaultType, s.periodType = d.Text(), ValueType{Name: d.Text(), Unit: d.Text()}
	s.docURL, s.dropFrames, s.keepFrames = d.Text(), d.Text(), d.Text()
	s.labelKeys = wire.List(&d, d.Text)
	s.timed, s.interval = d.Bool(), time.Duration(d.Varint())
	if d.Err() != nil {
		return nil, d.Err()
	}
	return s, checkTypes(s.kind, s.types)
}

// columns marks the types that have a mode.
func (s *series) columns(mode Mode) []bool {
	marks := make([]bool, len(s.types))
	for i, t := range s.types {
		marks[i] = t.Mode == mode
	}
	return marks
}

func (s *series) has(mode Mode) bool { return slices.Contains(s.columns(mode), true) }

// chains reports whether profiles are like their predecessors, and so are stored as
// changes from them.
func (s *series) chains() bool { return s.has(Cumulative) || s.has(Snapshot) }

func (s *series) String() string {
	var types []string
	for _, t := range s.types {
		types = append(types, t.String())
	}
	return fmt.Sprintf("%s: %s", s.kind, strings.Join(types, ", "))
}
