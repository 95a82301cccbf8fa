package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

type seriesBuilder struct {
	Series
	Grid
	runs            *runs
	stacks          *callpath.Reader
	function        callpath.FunctionID
	throughFunction []bool

	earliest, latest int64
	points           int
	lines            map[string]map[int64]*pointSum           // by label, then by step
	recorded         map[int64][]tally.Interval               // the times with data, by step
	attended         map[int64]map[store.SessionID]attendance // by step, for rates
	snapshots        map[store.SessionID][]snapshot
	values           map[string]int64 // of the current term, by label
}

type pointSum struct {
	sum    tally.Wide // for snapshots, of values times nanoseconds
	spread float64
}

type snapshot struct {
	tally.Interval
	values map[string]int64
}

func newSeriesBuilder(g Grid, sessions map[store.SessionID]*store.SessionInfo, filter callpath.Filter) *seriesBuilder {
	return &seriesBuilder{
		Grid: g, runs: newRuns(sessions), stacks: callpath.NewReader(callpath.NewTable(), filter), earliest: math.MaxInt64, attended: map[int64]map[store.SessionID]attendance{},
		lines: map[string]map[int64]*pointSum{}, recorded: map[int64][]tally.Interval{}, snapshots: map[store.SessionID][]snapshot{},
	}
}

func (b *seriesBuilder) add(t *store.Term) error {
	b.Measure = MeasureOf(t.Kind, t.Type)
	b.runs.note(t)
	from := t.Time.UnixNano()
	to, last := from+min(int64(t.Duration), math.MaxInt64-from), from
	if b.Averaged {
		last = to - 1
	} else if t.Summary != nil {
		last = t.Summary.Last.UnixNano()
	}
	if b.earliest, b.latest = min(b.earliest, from), max(b.latest, last); b.Index(b.latest)-b.Index(b.earliest) >= MaxSteps {
		return b.TooMany()
	}
	if err := b.sumByLabel(t); err != nil {
		return err
	}
	if b.Averaged {
		b.snapshots[t.Session] = append(b.snapshots[t.Session], snapshot{tally.Interval{From: from, To: to}, maps.Clone(b.values)})
		return nil
	} else if t.Summary != nil {
		return b.addSummary(t)
	}
	for label, v := range b.values {
		b.point(label, b.Index(from)).sum.AddProduct(v, 1)
	}
	b.HasRates = b.HasRates && to > from && !t.Timestamped && t.Type.Mode == store.Rate && (to-from)/b.Width < MaxSteps
	if !b.HasRates {
		b.recorded[b.Index(from)] = nil
		return b.checkSize(b.points)
	}
	b.spreadRate(t, to)
	return b.checkSize(b.points)
}

// coverLastProfile adds the steps that profiles only reach into. Without them, a chart would
// show nothing for the last seconds before a crash.
func (b *seriesBuilder) coverLastProfile(until time.Time) {
	for step := range b.recorded {
		start := b.StartOf(step)
		if step-b.Index(b.earliest) < MaxSteps && (until.IsZero() || time.Unix(0, start).Before(until)) {
			b.latest = max(b.latest, start)
		}
	}
}

func (b *seriesBuilder) sumByLabel(t *store.Term) error {
	if clear(b.values); b.values == nil {
		b.values = map[string]int64{}
	}
	everyStack := b.Function == "" && b.stacks.Filter.KeepsAll()
	label, ofSession := SessionLabel(b.runs.session(t.Session), b.By)
	for _, s := range t.Samples {
		if !everyStack {
			path, kept := b.stacks.Read(s.Stack)
			if b.throughFunction = b.stacks.Through(b.function, b.throughFunction); !kept || b.Function != "" && !b.throughFunction[path] {
				continue
			}
		}
		if !ofSession {
			label = sampleLabel(s.Labels, b.By)
		}
		sum := b.values[label]
		if err := tally.Add(&sum, s.Values[0]); err != nil {
			return err
		}
		b.values[label] = sum
	}
	return nil
}

// SessionLabel returns the value that all of a session has for a key, if it has one.
func SessionLabel(s *store.SessionInfo, key string) (string, bool) {
	switch value, has := s.Labels[key]; {
	case has || key == "":
		return value, true
	case slices.Contains(s.SampleLabels, key):
		return "", false
	case key == "session":
		return s.ID.String(), true
	case key == "name":
		return s.Name, true
	}
	return "", false
}

// sampleLabel joins the values of a key that repeats, so that the sample counts once.
func sampleLabel(labels []store.Label, key string) string {
	var values []string
	for _, l := range labels {
		if l.Key == key {
			values = append(values, l.Text())
		}
	}
	return strings.Join(values, ",")
}

func (b *seriesBuilder) point(label string, step int64) *pointSum {
	if b.lines[label] == nil {
		b.lines[label] = map[int64]*pointSum{}
	}
	p := b.lines[label][step]
	if p == nil {
		p, b.points = &pointSum{}, b.points+1
		b.lines[label][step] = p
	}
	return p
}

func (b *seriesBuilder) checkSize(points int) error {
	if points <= MaxPoints {
		return nil
	}
	return fmt.Errorf("%w: %s of %q pass the limit of %s points; give a longer step or select fewer",
		ErrTooManyPoints, english.Plural(len(b.lines), "value", ""), b.By, humanize.Comma(MaxPoints))
}

// spreadSnapshots credits each snapshot to every step in which it holds, so that a level
// does not depend on the step.
func (b *seriesBuilder) spreadSnapshots() error {
	for _, all := range b.snapshots {
		slices.SortStableFunc(all, func(a, b snapshot) int { return cmp.Compare(a.From, b.From) })
		holds, values := map[int64][]tally.Interval{}, map[int64][]map[string]int64{}
		for _, s := range all {
			for i, piece := range b.Pieces(s.From, s.To) {
				holds[i], values[i] = append(holds[i], piece), append(values[i], s.values)
			}
		}
		for i, inStep := range holds {
			tally.ShareOverlaps(inStep)
			for n, h := range inStep {
				for label, v := range values[i][n] {
					b.point(label, i).sum.AddProduct(v, h.Weight)
				}
			}
			b.recorded[i] = append(b.recorded[i], inStep...)
			if err := b.checkSize(b.points); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *seriesBuilder) finish() (err error) {
	first := b.Index(b.earliest)
	covered := make([]uint64, b.Index(b.latest)-first+1)
	if err := b.checkSize(len(covered) * len(b.lines)); err != nil {
		return err
	}
	var allCovered uint64
	for i := range covered {
		covered[i] = b.covered(first + int64(i))
		allCovered += covered[i]
	}
	pointValue := func(sum tally.Wide, covered uint64) int64 {
		if !b.Averaged {
			covered = 1
		}
		v, overflow := sum.Over(max(covered, 1))
		err = cmp.Or(err, overflow)
		return v
	}
	b.Step, b.Starts, b.Lines, b.HasRates = time.Duration(b.Width), b.runs.starts(), []Line{}, b.HasRates && !b.Averaged
	var total tally.Wide
	for label, sums := range b.lines {
		var lineTotal tally.Wide
		points := make([]Point, len(covered))
		for i := range points {
			step := first + int64(i)
			_, recorded := b.recorded[step]
			points[i] = Point{Time: time.Unix(0, b.StartOf(step)).UTC(), Empty: !recorded}
			if p := sums[step]; p != nil {
				if points[i].Value = pointValue(p.sum, covered[i]); b.HasRates {
					points[i].Rate = p.spread / time.Duration(covered[i]).Seconds()
				}
				lineTotal.Add(p.sum)
			}
		}
		total.Add(lineTotal)
		b.Lines = append(b.Lines, Line{label, pointValue(lineTotal, allCovered), points})
	}
	b.Total = pointValue(total, allCovered)
	slices.SortFunc(b.Lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(magnitude(b.Total), magnitude(a.Total)), cmp.Compare(a.Label, b.Label))
	})
	return err
}
