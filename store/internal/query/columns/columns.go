// Package columns chooses the kind and types that a query adds up, CPU time among them, and says
// which columns of each series feed them.
package columns

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/units"
	"github.com/profstore/profstore/store/model"
)

// A Layout is the kind and types of a merged profile, and where each series has them.
type Layout struct {
	Kind        model.Kind
	Types       []model.ValueType // each is a Rate or a Snapshot
	DefaultType string
	Sources     map[*record.Series][]Source // one for each type
}

// A Source is the column of a series that feeds a type of the result.
type Source struct {
	Column int
	Mode   model.Mode
	Factor uint64 // converts its unit to the result's

	// These are only for CPU time.
	plus        []int // further columns that are added to it
	timesPeriod bool  // it counts periods, and Factor converts their unit
}

// Value returns what a row has for the source, in the row's own unit.
func (from *Source) Value(row []int64) int64 {
	v := row[from.Column]
	for _, column := range from.plus {
		v += row[column]
	}
	return v
}

// Weight returns what to multiply a value by, given the period or interval of its record.
func (from *Source) Weight(period int64) (uint64, error) {
	if !from.timesPeriod {
		return from.Factor, nil
	}
	if high, low := bits.Mul64(from.Factor, uint64(max(period, 0))); high == 0 {
		return low, nil
	}
	return 0, model.ErrOverflow
}

// ByColumn returns a source for each column that from adds up.
func (from *Source) ByColumn() []Source {
	all := []Source{*from}
	for _, column := range from.plus {
		all = append(all, *from)
		all[len(all)-1].Column = column
	}
	return all
}

// preferredKinds are taken, in this order, when a query names neither kind nor type.
var preferredKinds = []model.Kind{model.CPU, model.Wall, model.Heap}

// Choose decides what a merge of the series adds up. Series of other kinds are
// not among its sources. It never leaves out one of the chosen kind: it fails instead.
func Choose(q *model.Query, all []*record.Series) (*Layout, error) {
	if l := (&Layout{Kind: all[0].Kind, Sources: map[*record.Series][]Source{}}); cputime.IsAskedBy(q.Type) && l.addCPUTime(all) {
		if q.Kind == model.CPU || slices.ContainsFunc(all, func(s *record.Series) bool { return s.Kind != l.Kind }) {
			l.Kind = model.CPU
		}
		return l, nil
	}
	for _, kind := range preferredKinds {
		if q.Type == "" && slices.ContainsFunc(all, func(s *record.Series) bool { return s.Kind == kind && !IsSecondary(s) }) {
			all = slices.DeleteFunc(all, func(s *record.Series) bool { return s.Kind != kind })
		}
	}
	first := all[0]
	if slices.ContainsFunc(all, func(s *record.Series) bool { return s.Kind != first.Kind }) {
		return nil, ambiguous("they are of different kinds", q, all)
	}
	l := &Layout{Kind: first.Kind, Sources: map[*record.Series][]Source{}}
	for i, t := range first.Types {
		if q.Type == "" || i == first.Find(q.Type) {
			l.addIfShared(t, i, all, q.Type)
		}
	}
	// Sources that disagree on what to show are added up by what they all measure.
	disagree := slices.ContainsFunc(all, func(s *record.Series) bool { return defaultOf(s).Name != defaultOf(first).Name })
	if q.Type == "" && l.Kind == model.CPU && (disagree || len(l.Types) == 0) && l.addCPUTime(all) {
		l.DefaultType = cputime.Type.Name
		return l, nil
	}
	if len(l.Types) == 0 {
		return nil, ambiguous("they have no type and unit in common", q, all)
	}
	// A default that is not shared gives way to a type that is.
	wanted := defaultOf(first).Name
	if last := l.Types[len(l.Types)-1].Name; first.DefaultType != "" || wanted != last {
		l.DefaultType = l.Types[TypeIndex(l.Types, wanted)].Name
	}
	return l, nil
}

// addIfShared adds t, the first series' i'th type, if every series has its like. The
// result takes the finest of their units and of the one asked for, so no digit is lost.
func (l *Layout) addIfShared(t model.ValueType, i int, all []*record.Series, asked string) {
	columns := make([]int, len(all))
	candidates := []string{t.Unit}
	if unit, ok := strings.CutPrefix(asked, t.Name+"/"); ok {
		candidates = append(candidates, unit)
	}
	for n, s := range all {
		alike := func(other model.ValueType) bool {
			return other.Name == t.Name && units.Of(other.Unit).Family == units.Of(t.Unit).Family &&
				(other.Mode == model.Snapshot) == (t.Mode == model.Snapshot)
		}
		if columns[n] = i; i >= len(s.Types) || !alike(s.Types[i]) {
			columns[n] = slices.IndexFunc(s.Types, alike)
		}
		if columns[n] < 0 {
			return
		}
		candidates = append(candidates, s.Types[columns[n]].Unit)
	}
	for _, unit := range candidates {
		if units.Of(unit).Size < units.Of(t.Unit).Size {
			t.Unit = unit
		}
	}
	for n, s := range all {
		own := s.Types[columns[n]]
		l.Sources[s] = append(l.Sources[s], Source{Column: columns[n], Mode: own.Mode, Factor: units.Of(own.Unit).Size / units.Of(t.Unit).Size})
	}
	if t.Mode == model.Cumulative {
		t.Mode = model.Rate // growth
	}
	l.Types = append(l.Types, t)
}

// KeepDefault drops every type but the default.
func (l *Layout) KeepDefault() {
	i := TypeIndex(l.Types, l.DefaultType)
	l.Types = l.Types[i : i+1]
	for s, sources := range l.Sources {
		l.Sources[s] = sources[i : i+1]
	}
}

// NeedsValues reports whether growth alone will not do for a series.
func (l *Layout) NeedsValues(s *record.Series) bool {
	return slices.ContainsFunc(l.Sources[s], func(from Source) bool { return from.Mode != model.Cumulative })
}

func ambiguous(why string, q *model.Query, all []*record.Series) error {
	var choices []string
	for _, s := range all {
		if s.CPUTime != nil && !s.CPUTime.Named && (q.Type == "" || cputime.IsAskedBy(q.Type)) {
			choices = append(choices, fmt.Sprintf("kind %s, type %v (%v)", s.Kind, cputime.Type, model.Rate))
		}
		for i, t := range s.Types {
			if q.Type == "" || i == s.Find(q.Type) {
				choices = append(choices, strings.ReplaceAll(fmt.Sprintf("kind %s, type %v (%v)", s.Kind, t, t.Mode), "\n", `\n`))
			}
		}
	}
	slices.Sort(choices)
	return fmt.Errorf("%w: %s; choose one of:\n  %s", model.ErrAmbiguous, why, strings.Join(slices.Compact(choices), "\n  "))
}

// TypeIndex returns the position of the type to show, given the name of the default.
func TypeIndex(types []model.ValueType, name string) int {
	return (&model.Sampling{Types: types, DefaultType: name}).DefaultIndex()
}
