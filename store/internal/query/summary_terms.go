package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/pathsum"
	"github.com/profstore/profstore/store/internal/query/columns"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/internal/units"
	"github.com/profstore/profstore/store/model"
)

// A summaryTermReader makes terms of the summaries that stand in for records.
type summaryTermReader struct {
	*termReader
	w       *summary.Workspace
	whole   *pathsum.Values
	about   model.TermSummary
	file    *summary.File          // the last whose calls were read
	callees [][]pathsum.FunctionID // by caller, ascending: those that terms have had
	stacks  map[stackStep]*model.Stack
	frames  map[string]*model.Frame
	divisor uint64 // of the current term's values
}

// A stackStep is a call of a function, or of the remainder if that is -1.
type stackStep struct {
	caller   *model.Stack
	function int
}

func (t *termReader) summaries(ctx context.Context) error {
	r := &summaryTermReader{
		termReader: t, w: summary.NewWorkspace(), whole: pathsum.NewValues(),
		stacks: map[stackStep]*model.Stack{}, frames: map[string]*model.Frame{},
	}
	t.eachUsed(r.w, func(j *judgedSpan) bool {
		for _, sum := range j.sums {
			if sources := t.layout.Sources[sum.Series]; sources != nil && !t.stopped {
				for _, from := range sources[0].ByColumn() {
					r.sum(j, sum, from, from.Column == sources[0].Column)
				}
			}
		}
		return !t.stopped && ctx.Err() == nil
	})
	return ctx.Err()
}

// sum yields one column of a sum. If several make up the type, only the first counts the profiles.
func (r *summaryTermReader) sum(j *judgedSpan, sum *summary.Sum, from columns.Source, first bool) {
	by, err := r.weight(sum, from)
	r.overflow, r.divisor = cmp.Or(r.overflow, err), 1
	c, levels := &sum.Columns[from.Column], r.levels[sum]
	if from.Mode == model.Snapshot {
		r.divisor = max(tally.Covered(levels), 1)
	}
	inWindow := func(t int64) int64 { return min(max(t, r.window.Min), r.window.Max) }
	r.begin(j.session.ID, inWindow(sum.Times.Min), 0, from)
	r.term.Duration, r.term.Timestamped = sum.Duration, sum.Series.Timed
	r.term.Period = units.Convert(sum.Period, sum.Series.PeriodType.Unit, r.term.Type.Unit)
	r.term.Summary, r.about.Coverage, r.about.Kind = &r.about, r.coverageOf(j), sum.Series.Kind
	r.about.Terms, r.about.Last = int(sum.Count), clock.Time(inWindow(sum.Times.Max))
	each, _ := from.Weight(periodOf(sum)) // weight has reported an overflow
	if r.about.Variance = c.Variance * float64(each) * float64(each); !first {
		r.term.Duration, r.about.Terms = 0, 0
	}

	key, _ := r.labelKey(j.session, sum)
	r.addSamples(j, key, c, by)
	switch {
	case from.Mode != model.Snapshot:
		r.end()
	case sum.Count > 1 && !sum.Open && r.keepsLastApart(sum, key) && sum.Last.From <= r.window.Max && sum.Times.Min >= r.window.Min:
		r.splitOffLast(j, sum, c, from)
	default:
		r.about.Terms = max(r.about.Terms/max(len(levels), 1), 1)
		for _, i := range levels {
			r.term.Time, r.term.Duration = clock.Time(i.From), time.Duration(i.To-i.From)
			r.end()
		}
	}
}

// splitOffLast ends the term as two: the mean of all snapshots but the last, and the last.
func (r *summaryTermReader) splitOffLast(j *judgedSpan, sum *summary.Sum, c *summary.Column, from columns.Source) {
	var earlier, last tally.Wide
	if j.session.acceptsSample(nil) {
		earlier.AddProduct(c.Total, c.Scale*from.Factor)
		earlier.AddProduct(-c.Last, sum.Last.Weight*from.Factor)
		last.AddProduct(c.Last, from.Factor)
	}
	emit := func(value tally.Wide, divisor uint64, from, to int64, terms int) {
		r.term.Samples, r.values, r.divisor, r.about.Terms = r.term.Samples[:0], r.values[:0], max(divisor, 1), terms
		r.term.Time, r.term.Duration = clock.Time(from), time.Duration(to-from)
		r.addSample(r.stack(nil, -1), nil, value)
		r.end()
	}
	emit(earlier, sum.Covered()-sum.Last.Weight, sum.Times.Min, sum.Last.From, int(sum.Count-1))
	emit(last, 1, sum.Last.From, min(sum.Last.To, r.window.Max+1), 1)
}

func (r *summaryTermReader) addSamples(j *judgedSpan, key string, c *summary.Column, by summary.Weight) {
	use := &r.query.Summaries
	functions := use.Paths || use.Functions || use.Function != ""
	r.whole.Reset()
	addColumn(r.w, r.whole, j.session, key, c, by, functions)
	if use.Paths || use.Functions {
		r.describeFunctions(j.part.File)
	}
	switch {
	case slices.Contains(use.By, key):
		r.addByLabel(j.session, key, c, by, functions)
	case use.Paths && use.Function == "" && key == "" && j.session.acceptsSample(nil):
		r.addPaths(c, by)
	default:
		r.addTotals(nil, r.whole.Total, r.through(r.whole))
	}
}

func (r *summaryTermReader) describeFunctions(f *summary.File) {
	var err error
	r.about.Functions, err = (&functionSums{r.whole, r.w.Names}).appendTo(r.about.Functions[:0], r.divisor)
	if r.overflow = cmp.Or(r.overflow, err); r.file != f {
		r.file = f
		r.w.EachCall(f, r.noteCall)
	}
}

func (r *summaryTermReader) noteCall(caller, callee pathsum.FunctionID) {
	for int(caller) >= len(r.callees) {
		r.callees = append(r.callees, nil)
	}
	if i, known := slices.BinarySearch(r.callees[caller], callee); !known {
		r.callees[caller] = slices.Insert(r.callees[caller], i, callee)
		r.about.NewCalls = append(r.about.NewCalls, model.FunctionCall{Caller: r.w.Names.Name(caller), Callee: r.w.Names.Name(callee)})
	}
}

// end yields the term. Of several that one sum makes, only the first has its calls.
func (r *summaryTermReader) end() {
	r.termReader.end()
	r.about.NewCalls = r.about.NewCalls[:0]
}

// through returns the value of the samples that pass through the function that was asked for.
func (r *summaryTermReader) through(v *pathsum.Values) tally.Wide {
	if r.query.Summaries.Function == "" {
		return tally.Wide{}
	}
	return v.Function(r.w.Names.Intern(r.query.Summaries.Function)).Total
}

func (r *summaryTermReader) addTotals(labels []model.Label, total, through tally.Wide) {
	if through != (tally.Wide{}) {
		r.addSample(r.stack(nil, int(r.w.Names.Intern(r.query.Summaries.Function))), labels, through)
	}
	r.addSample(r.stack(nil, -1), labels, total.Minus(through))
}

func (r *summaryTermReader) addByLabel(s *selected, key string, c *summary.Column, by summary.Weight, functions bool) {
	byValue := map[string]*pathsum.Values{}
	r.w.AddLabels(c, functions, func(l pathsum.Label) (*pathsum.Values, summary.Weight) {
		if l.Key != key || !s.acceptsSample([]model.Label{{Key: key, Value: l.Value}}) {
			return nil, by
		}
		byValue[l.Value] = pathsum.NewValues()
		return byValue[l.Value], by
	})
	total, through := r.whole.Total, r.through(r.whole)
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		v := byValue[value]
		r.addTotals([]model.Label{{Key: key, Value: value}}, v.Total, r.through(v))
		total, through = total.Minus(v.Total), through.Minus(r.through(v))
	}
	r.addTotals(nil, total, through)
}

func (r *summaryTermReader) addPaths(c *summary.Column, by summary.Weight) {
	path := []*model.Stack{nil}
	r.w.EachPath(c, func(depth int, f pathsum.FunctionID, self, rest int64) {
		if depth > 0 {
			path = append(path[:depth], r.stack(path[depth-1], int(f)))
		}
		var value, remainder tally.Wide
		value.AddProduct(self, by.Factor)
		if r.addSample(path[depth], nil, value); rest != 0 {
			remainder.AddProduct(rest, by.Factor)
			r.addSample(r.stack(path[depth], -1), nil, remainder)
		}
	})
}

// maxSharedStacks bounds the stacks that a reader remembers.
const maxSharedStacks = 1 << 18

func (r *summaryTermReader) stack(caller *model.Stack, function int) *model.Stack {
	s := r.stacks[stackStep{caller, function}]
	if s != nil {
		return s
	}
	name := model.Remainder
	if function >= 0 {
		name = r.w.Names.Name(pathsum.FunctionID(function))
	}
	if r.frames[name] == nil {
		r.frames[name] = model.NewFrame(name)
	}
	if len(r.stacks) >= maxSharedStacks {
		clear(r.stacks)
	}
	s = &model.Stack{Frame: r.frames[name], Caller: caller}
	r.stacks[stackStep{caller, function}] = s
	return s
}

func (r *summaryTermReader) addSample(stack *model.Stack, labels []model.Label, value tally.Wide) {
	v, err := value.Over(r.divisor)
	if r.overflow = cmp.Or(r.overflow, err); v != 0 {
		r.values = append(r.values, v)
		r.term.Samples = append(r.term.Samples, model.Sample{Stack: stack, Labels: labels, Values: slices.Clip(r.values[len(r.values)-1:])})
	}
}
