package query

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

// A layout is the kind and types of a merged profile, and where each series has them.
type layout struct {
	kind        model.Kind
	types       []model.ValueType // each is a Rate or a Snapshot
	defaultType string
	sources     map[*record.Series][]source // one for each type
}

// A source is the column of a series that feeds a type of the result.
type source struct {
	column int
	mode   model.Mode
	factor uint64 // converts its unit to the result's

	// These are only for CPU time.
	plus        []int // further columns that are added to it
	timesPeriod bool  // it counts periods, and factor converts their unit
}

// value returns what a row has for the source, in the row's own unit.
func (from *source) value(row []int64) int64 {
	v := row[from.column]
	for _, column := range from.plus {
		v += row[column]
	}
	return v
}

// weight returns what to multiply a value by, given the period or interval of its record.
func (from *source) weight(period int64) (uint64, error) {
	if !from.timesPeriod {
		return from.factor, nil
	}
	if high, low := bits.Mul64(from.factor, uint64(max(period, 0))); high == 0 {
		return low, nil
	}
	return 0, model.ErrOverflow
}

// preferredKinds are taken, in this order, when a query names neither kind nor type.
var preferredKinds = []model.Kind{model.CPU, model.Wall, model.Heap}

// chooseLayout decides what a merge of the series adds up. Series of other kinds are
// not among its sources. It never leaves out one of the chosen kind: it fails instead.
func chooseLayout(q *model.Query, all []*record.Series) (*layout, error) {
	if l := (&layout{kind: all[0].Kind, sources: map[*record.Series][]source{}}); cputime.IsAskedBy(q.Type) && l.addCPUTime(all) {
		if q.Kind == model.CPU || slices.ContainsFunc(all, func(s *record.Series) bool { return s.Kind != l.kind }) {
			l.kind = model.CPU
		}
		return l, nil
	}
	for _, kind := range preferredKinds {
		if q.Type == "" && slices.ContainsFunc(all, func(s *record.Series) bool { return s.Kind == kind && !isSecondary(s) }) {
			all = slices.DeleteFunc(all, func(s *record.Series) bool { return s.Kind != kind })
		}
	}
	first := all[0]
	if slices.ContainsFunc(all, func(s *record.Series) bool { return s.Kind != first.Kind }) {
		return nil, ambiguous("they are of different kinds", q, all)
	}
	l := &layout{kind: first.Kind, sources: map[*record.Series][]source{}}
	for i, t := range first.Types {
		if q.Type == "" || i == first.Find(q.Type) {
			l.addIfShared(t, i, all, q.Type)
		}
	}
	// Sources that disagree on what to show are added up by what they all measure.
	disagree := slices.ContainsFunc(all, func(s *record.Series) bool { return defaultOf(s).Name != defaultOf(first).Name })
	if q.Type == "" && l.kind == model.CPU && (disagree || len(l.types) == 0) && l.addCPUTime(all) {
		l.defaultType = cputime.Type.Name
		return l, nil
	}
	if len(l.types) == 0 {
		return nil, ambiguous("they have no type and unit in common", q, all)
	}
	// A default that is not shared gives way to a type that is.
	wanted := defaultOf(first).Name
	if last := l.types[len(l.types)-1].Name; first.DefaultType != "" || wanted != last {
		l.defaultType = l.types[typeIndex(l.types, wanted)].Name
	}
	return l, nil
}

// addIfShared adds t, the first series' i'th type, if every series has its like. The
// result takes the finest of their units and of the one asked for, so no digit is lost.
func (l *layout) addIfShared(t model.ValueType, i int, all []*record.Series, asked string) {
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
		l.sources[s] = append(l.sources[s], source{column: columns[n], mode: own.Mode, factor: units.Of(own.Unit).Size / units.Of(t.Unit).Size})
	}
	if t.Mode == model.Cumulative {
		t.Mode = model.Rate // growth
	}
	l.types = append(l.types, t)
}

// keepDefault drops every type but the default.
func (l *layout) keepDefault() {
	i := typeIndex(l.types, l.defaultType)
	l.types = l.types[i : i+1]
	for s, sources := range l.sources {
		l.sources[s] = sources[i : i+1]
	}
}

// needsValues reports whether growth alone will not do for a series.
func (l *layout) needsValues(s *record.Series) bool {
	return slices.ContainsFunc(l.sources[s], func(from source) bool { return from.mode != model.Cumulative })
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

// typeIndex returns the position of the type to show, given the name of the default.
func typeIndex(types []model.ValueType, name string) int {
	return (&model.Sampling{Types: types, DefaultType: name}).DefaultIndex()
}
