package query

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/pathsum"
	"github.com/profstore/profstore/store/internal/query/columns"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// addColumn adds to v the total of a column's samples that the query selects, and their functions
// if those are wanted. key is what labelKey returned.
func addColumn(w *summary.Workspace, v *pathsum.Values, s *selected, key string, c *summary.Column, by summary.Weight, functions bool) {
	// Samples without the label are the whole less those with it.
	unlabelled := s.acceptsSample(nil)
	if unlabelled {
		if c.AddTotal(v, by); functions {
			w.AddFunctions(v, c, by)
		}
	}
	if key == "" {
		return
	}
	w.AddLabels(c, functions, func(l pathsum.Label) (*pathsum.Values, summary.Weight) {
		if l.Key != key || s.acceptsSample([]model.Label{{Key: l.Key, Value: l.Value}}) == unlabelled {
			return nil, by
		}
		return v, summary.Weight{Factor: by.Factor, Subtract: unlabelled}
	})
}

// weight returns what a column of a sum is multiplied by. Snapshots count for the time that
// they have in the window.
func (m *merger) weight(sum *summary.Sum, from columns.Source) (summary.Weight, error) {
	each, err := from.Weight(periodOf(sum))
	scale := sum.Columns[from.Column].Scale
	if from.Mode == model.Snapshot {
		scale = summary.Rescale(scale, tally.Covered(m.levels[sum]), sum.Covered())
	}
	high, factor := bits.Mul64(scale, each)
	if high != 0 {
		return summary.Weight{}, model.ErrOverflow
	}
	return summary.Weight{Factor: factor}, err
}

func periodOf(sum *summary.Sum) int64 {
	if sum.Series.Timed {
		return int64(sum.Series.Interval)
	}
	return sum.Period
}

// addSummaries adds to total, which may be nil, the summaries that stand in for records. If there
// are any, and functions are wanted, it also returns the exact values of all in the first type.
func (m *merger) addSummaries(ctx context.Context, total *subtotal, functions bool) (_ *subtotal, exact *functionSums, err error) {
	w, values := summary.NewWorkspace(), make([]*pathsum.Values, len(m.layout.Types))
	for i := range values {
		values[i] = pathsum.NewValues()
	}
	added := &subtotal{table: &symbols.Table{}, sums: tally.NewSums(len(values))}
	m.eachUsed(w, func(j *judgedSpan) bool {
		for _, sum := range j.sums {
			for i, whole := range m.layout.Sources[sum.Series] {
				for _, from := range whole.ByColumn() {
					by, overflow := m.weight(sum, from)
					m.addSum(w, values[i], j.session, sum, &sum.Columns[from.Column], by, functions)
					err = cmp.Or(err, overflow, ctx.Err())
				}
			}
			if m.layout.Sources[sum.Series] != nil {
				added.describe(headOfSum(sum), nil)
				added.intervals = append(added.intervals, m.levels[sum]...)
			}
		}
		return err == nil
	})
	if err != nil || added.head.Time.IsZero() {
		return total, nil, err
	}
	if functions {
		exact = &functionSums{values[0], w.Names}
		exact.addDetail(w, total)
	}
	for i, v := range values {
		added.addPaths(v, w.Names, i)
	}
	return total.absorb(added), exact, nil
}

func (m *merger) addSum(w *summary.Workspace, v *pathsum.Values, s *selected, sum *summary.Sum, c *summary.Column, by summary.Weight, functions bool) {
	key, _ := m.labelKey(s, sum)
	before := v.Total
	addColumn(w, v, s, key, c, by, functions)
	if m.query.Summaries.Paths && key == "" && s.acceptsSample(nil) {
		w.AddPaths(v, c, by)
	} else {
		v.Paths[0].Rest.Add(v.Total.Minus(before))
	}
}

func headOfSum(sum *summary.Sum) model.Profile {
	s := sum.Series
	return model.Profile{
		Time: clock.Time(sum.Times.Min), Duration: sum.Duration, Period: sum.Period, PeriodType: s.PeriodType,
		DocURL: s.DocURL, DropFrames: s.DropFrames, KeepFrames: s.KeepFrames,
	}
}

// addPaths adds the paths of v to one column, as stacks of frames that have only a name.
func (t *subtotal) addPaths(v *pathsum.Values, names *pathsum.Names, column int) {
	call := func(caller symbols.StackID, name string) symbols.StackID {
		line := t.table.Lines.Intern(symbols.Line{Function: t.table.Function(name, "", "", 0)})
		return t.table.Stacks.Intern(symbols.Stack{Caller: caller, Frame: t.table.Frames.Intern(symbols.Frame{Innermost: line})})
	}
	stacks := make([]symbols.StackID, len(v.Paths))
	for id, p := range v.Paths {
		if id > 0 {
			stacks[id] = call(stacks[p.Caller], names.Name(p.Function))
		}
		if p.Self != (tally.Wide{}) {
			t.sums.For(tally.Key{Stack: stacks[id]})[column].Add(p.Self)
		}
		if p.Rest != (tally.Wide{}) {
			t.sums.For(tally.Key{Stack: call(stacks[id], model.Remainder)})[column].Add(p.Rest)
		}
	}
}

// functionSums are the exact values of each function, before any averaging.
type functionSums struct {
	*pathsum.Values
	names *pathsum.Names
}

func (f *functionSums) addDetail(w *summary.Workspace, detail *subtotal) {
	if detail == nil {
		return
	}
	own := pathsum.NewStacks(detail.table, w.Names).Values(func(yield func(symbols.StackID, tally.Wide) bool) {
		for row, key := range detail.sums.Keys {
			if !yield(key.Stack, detail.sums.Row(row)[0]) {
				return
			}
		}
	})
	for id, sum := range own.Functions {
		into := f.Function(pathsum.FunctionID(id))
		into.Self.Add(sum.Self)
		into.Total.Add(sum.Total)
	}
}

// appendTo appends the functions that have a value, divided by divisor.
func (f *functionSums) appendTo(all []model.FunctionValue, divisor uint64) (_ []model.FunctionValue, err error) {
	all = slices.Grow(all, 1) // never nil
	for id, sum := range f.Functions {
		if sum == (pathsum.FunctionSum{}) {
			continue
		}
		self, selfErr := sum.Self.Over(divisor)
		total, totalErr := sum.Total.Over(divisor)
		if err = cmp.Or(err, selfErr, totalErr); self != 0 || total != 0 {
			all = append(all, model.FunctionValue{Name: f.names.Name(pathsum.FunctionID(id)), Self: self, Total: total})
		}
	}
	return all, err
}
