package page

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/crashes"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// chartSteps is the most steps of a chart.
const chartSteps = 240

// A Chart asks for the bars above every view.
type Chart struct{ function string }

// A ChartAnswer is a series, with what happened meanwhile.
type ChartAnswer struct {
	analysis.Measure
	Title    string `json:"title"`
	Function string `json:"function,omitempty"`
	Caption  string `json:"caption"`
	Top      string `json:"top"`

	Start  Moment  `json:"start"`
	Step   Moment  `json:"step"`
	Bars   []Bar   `json:"bars"`
	Events []Event `json:"events"`
}

// A Bar is one step of a chart.
type Bar struct {
	Height float32 `json:"height"` // as a share of the highest
	Text   string  `json:"text"`
	Basis  Basis   `json:"basis"`
	// Begins is the step in which the profile began that this one is drawn from. A range has that
	// profile only if it has that step.
	Begins int `json:"begins"`
}

// A Basis says what the store has of some time.
type Basis string

const (
	detail  Basis = "detail"
	summary Basis = "summary"
	lost    Basis = "lost" // some of it, at least
	nothing Basis = "nothing"
)

const notRecorded = "nothing recorded"

// An Event is the start or the crash of a session.
type Event struct {
	At      Moment `json:"at"`
	Text    string `json:"text"`
	IsCrash bool   `json:"is_crash,omitempty"`
}

// Params implements question.Question.
func (q *Chart) Params() []selection.Param {
	return []selection.Param{{Name: "function", Value: selection.Text(&q.function)}}
}

// Answer implements question.Question.
func (q *Chart) Answer(ctx context.Context, src question.Source) (*ChartAnswer, error) {
	src = withSteadyKind(ctx, src)
	var read analysis.Outcome
	source, err := src.ForSeries(ctx, analysis.SeriesOptions{Function: q.function})
	if err != nil {
		return nil, err
	}
	s, err := q.series(ctx, source)
	if read.Note(err); s == nil {
		return nil, err
	}
	points := s.Lines[0].Points
	a := &ChartAnswer{
		Measure: s.Measure, Title: s.Title(), Function: s.Function, Caption: captionOf(s),
		Start: momentOf(points[0].Time), Step: Moment(s.Step.Seconds() * 1000), Events: []Event{},
	}
	var lastSeen time.Time
	for _, session := range sessionsOf(ctx, src, &read) {
		lastSeen = latest(lastSeen, session.End)
	}
	for _, e := range endingsOf(ctx, src, &read) {
		if e.Merged && e.IsCrash() {
			a.Events = append(a.Events, Event{momentOf(e.Last), "the last of " + crashes.Times(e.Count) + ": " + e.Title, true})
		} else if e.IsCrash() {
			a.Events = append(a.Events, Event{momentOf(e.Last), fmt.Sprintf("session %v crashed: %s", e.Session, e.Title), true})
		}
	}
	slices.SortFunc(a.Events, func(a, b Event) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Text, b.Text)) })
	for _, start := range s.Starts {
		a.Events = append(a.Events, Event{At: momentOf(start.At), Text: render.DescribeStart(start)})
	}
	if until := src.Query.Until; !until.IsZero() && until.Before(lastSeen) {
		lastSeen = until
	}
	// A session may go on after its last profile, and its crash must be in sight.
	steps := min(int(math.Ceil(float64(lastSeen.Sub(points[0].Time))/float64(s.Step))), max(2*len(points), chartSteps))
	a.addBars(s, max(steps, len(points)))
	basis, err := source.Basis(ctx, store.OfProfiles)
	read.Note(err)
	a.markBasis(axis{points[0].Time, s.Step, len(a.Bars)}, basis)
	return a, read.Err()
}

// markBasis tells the bars that rest on summaries, and those that lack something.
func (a *ChartAnswer) markBasis(x axis, b analysis.Basis) {
	mark := func(s analysis.Stretch, basis Basis, text string) {
		for i := x.index(s.Start); i <= x.index(s.End) && !s.End.Before(x.start); i++ {
			if bar := &a.Bars[i]; !strings.HasSuffix(bar.Text, text) {
				bar.Basis, bar.Text = basis, strings.TrimPrefix(strings.TrimPrefix(bar.Text, notRecorded)+", "+text, ", ")
			}
		}
	}
	for _, s := range b.Summarised {
		mark(s, summary, "from summaries")
	}
	for _, gap := range b.Missing {
		if gap.Cause.GapCause == store.Unanswerable {
			mark(gap.Stretch, summary, gap.Cause.String())
		} else {
			mark(gap.Stretch, lost, "lacks what was "+gap.Cause.String())
		}
	}
}

// series returns one with a step that fits the data. Its sessions may span far more time than that,
// as when a label picks a few of them.
func (q *Chart) series(ctx context.Context, src analysis.Source) (*analysis.Series, error) {
	opts := analysis.SeriesOptions{Points: chartSteps, Function: q.function}
	s, err := analysis.NewSeries(ctx, src, opts)
	for range 3 {
		if s == nil || len(s.Lines[0].Points) > chartSteps/8 {
			break
		}
		points := s.Lines[0].Points
		src.Query.Since = latest(src.Query.Since, points[0].Time)
		if end := points[len(points)-1].Time.Add(s.Step); src.Query.Until.IsZero() || end.Before(src.Query.Until) {
			src.Query.Until = end
		}
		finer, finerErr := analysis.NewSeries(ctx, src, opts)
		if finer == nil || finer.Step >= s.Step || len(finer.Lines[0].Points) == 1 && len(points) == 1 && finer.Step < time.Second {
			break
		}
		s, err = finer, finerErr
	}
	return s, err
}

func captionOf(s *analysis.Series) string {
	switch {
	case s.Averaged:
		return "average of each " + term.Duration(s.Step)
	case s.HasRates:
		return "per second"
	}
	return "per " + term.Duration(s.Step)
}

// heightsOf returns what is drawn of each point, and the words for such a height.
func heightsOf(s *analysis.Series) (heights []float64, word func(float64) string) {
	for _, p := range s.Lines[0].Points {
		if heights = append(heights, float64(p.Value)); s.HasRates {
			heights[len(heights)-1] = p.Rate
		}
	}
	return heights, func(v float64) string {
		if s.HasRates {
			return wordLevel(v, s.Unit) + "/s"
		}
		return wordLevel(v, s.Unit)
	}
}

// wordLevel words a value that need not be whole.
func wordLevel(v float64, unit string) string {
	if base, factor := (store.ValueType{Unit: unit}).Base(); base == "nanoseconds" || base == "bytes" {
		return term.Value(int64(min(max(v*float64(factor), -1<<62), 1<<62)), base, 1)
	} else if v < 0 {
		return "-" + render.Rate(-v)
	}
	return render.Rate(min(v, 1<<62))
}

func (a *ChartAnswer) addBars(s *analysis.Series, steps int) {
	heights, word := heightsOf(s)
	top, begins := max(slices.Max(heights), 0), 0
	for i := range steps {
		bar := Bar{Text: notRecorded, Basis: nothing, Begins: i}
		if points := s.Lines[0].Points; i < len(points) && !points[i].Empty {
			if points[i].Value != 0 || points[i].Rate == 0 {
				begins = i
			}
			bar = Bar{fraction(heights[i], top), word(heights[i]), detail, begins}
		}
		a.Bars = append(a.Bars, bar)
	}
	a.Top = word(top)
}
