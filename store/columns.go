package store

import (
	"fmt"
	"slices"
	"strings"
)

// A layout is the kind and types of a merged profile, and where each series has them.
type layout struct {
	kind        Kind
	types       []ValueType // each is a Rate or a Snapshot
	defaultType string
	sources     map[*series][]source // one for each type
}

// A source is the column of a series that feeds a type of the result.
type source struct {
	column int
	mode   Mode
	factor uint64 // converts its unit to the result's
}

// preferredKinds are taken, in this order, when a query names neither kind nor type.
var preferredKinds = []Kind{CPU, Wall, Heap}

// chooseLayout decides what a merge of the series adds up. Series of other kinds are
// not among its sources. It never leaves out one of the chosen kind: it fails instead.
func chooseLayout(q *Query, all []*series) (*layout, error) {
	for _, kind := range preferredKinds {
		if q.Type == "" && slices.ContainsFunc(all, func(s *series) bool { return s.kind == kind }) {
			all = slices.DeleteFunc(all, func(s *series) bool { return s.kind != kind })
		}
	}
	first := all[0]
	if slices.ContainsFunc(all, func(s *series) bool { return s.kind != first.kind }) {
		return nil, ambiguous("they are of different kinds", q, all)
	}
	l := &layout{kind: first.kind, sources: map[*series][]source{}}
	for i, t := range first.types {
		if q.Type == "" || i == first.find(q.Type) {
			l.addIfShared(t, i, all, q.Type)
		}
	}
	if len(l.types) == 0 {
		return nil, ambiguous("they have no type and unit in common", q, all)
	}
	// A default that is not shared gives way to a type that is.
	wanted := first.types[defaultIndex(first.types, first.defaultType)].Name
	if last := l.types[len(l.types)-1].Name; first.defaultType != "" || wanted != last {
		l.defaultType = l.types[defaultIndex(l.types, wanted)].Name
	}
	return l, nil
}

// addIfShared adds t, the first series' i'th type, if every series has its like. The
// result takes the finest of their units and of the one asked for, so no digit is lost.
func (l *layout) addIfShared(t ValueType, i int, all []*series, asked string) {
	columns := make([]int, len(all))
	units := []string{t.Unit}
	if unit, ok := strings.CutPrefix(asked, t.Name+"/"); ok {
		units = append(units, unit)
	}
	for n, s := range all {
		alike := func(other ValueType) bool {
			return other.Name == t.Name && unitOf(other.Unit).family == unitOf(t.Unit).family &&
				(other.Mode == Snapshot) == (t.Mode == Snapshot)
		}
		if columns[n] = i; i >= len(s.types) || !alike(s.types[i]) {
			columns[n] = slices.IndexFunc(s.types, alike)
		}
		if columns[n] < 0 {
			return
		}
		units = append(units, s.types[columns[n]].Unit)
	}
	for _, unit := range units {
		if unitOf(unit).size < unitOf(t.Unit).size {
			t.Unit = unit
		}
	}
	for n, s := range all {
		own := s.types[columns[n]]
		l.sources[s] = append(l.sources[s], source{columns[n], own.Mode, unitOf(own.Unit).size / unitOf(t.Unit).size})
	}
	if t.Mode == Cumulative {
		t.Mode = Rate // growth
	}
	l.types = append(l.types, t)
}

// keepDefault drops every type but the default.
func (l *layout) keepDefault() {
	i := defaultIndex(l.types, l.defaultType)
	l.types = l.types[i : i+1]
	for s, sources := range l.sources {
		l.sources[s] = sources[i : i+1]
	}
}

// needsValues reports whether growth alone will not do for a series.
func (l *layout) needsValues(s *series) bool {
	return slices.ContainsFunc(l.sources[s], func(from source) bool { return from.mode != Cumulative })
}

func ambiguous(why string, q *Query, all []*series) error {
	var choices []string
	for _, s := range all {
		for i, t := range s.types {
			if q.Type == "" || i == s.find(q.Type) {
				choices = append(choices, strings.ReplaceAll(fmt.Sprintf("kind %s, type %v (%v)", s.kind, t, t.Mode), "\n", `\n`))
			}
		}
	}
	slices.Sort(choices)
	return fmt.Errorf("%w: %s; choose one of:\n  %s", ErrAmbiguous, why, strings.Join(slices.Compact(choices), "\n  "))
}
