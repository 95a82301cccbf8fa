package analysis

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// ForSeries returns s with the summaries that can give a series.
func (s Source) ForSeries(ctx context.Context, opts SeriesOptions) (Source, error) {
	use := store.Summaries{Use: store.WhereFaster, Function: opts.Function}
	if opts.By != "" {
		use.By = []string{opts.By}
	}
	if s = s.Using(use); !s.UsesSummaries() || !callpath.MayHaveLines(opts.Function) {
		return s, nil
	}
	// The sums of a function's lines cannot be added, since one line may lead to another.
	names, err := s.functionNames(ctx)
	if slices.ContainsFunc(names, func(name string) bool { return name != opts.Function && callpath.WithoutLines(name) == opts.Function }) {
		s = s.Using(store.Summaries{})
	}
	return s, err
}

// A step is fitted to summaries from this many records on, if it leaves so many points.
const manyRecords, fewestFittedPoints = 100_000, 24

// fitStep returns a step that is a whole number of summaries, where reading their records would be slow.
func (s Source) fitStep(ctx context.Context, g Grid, sessions map[store.SessionID]*store.SessionInfo) (int64, error) {
	var records uint64
	for _, info := range sessions {
		records += info.Profiles + info.Samples
	}
	if records < manyRecords || !s.UsesSummaries() {
		return g.Width, nil
	}
	b, err := s.View.Basis(ctx, s.Query, store.OfProfiles)
	if Failed(err) {
		return 0, err
	}
	grain := max(int64(b.Grain), 1)
	from, to := s.extent(sessions)
	if fitted := (g.Width + grain - 1) / grain * grain; g.Origin%grain == 0 && int64(to.Sub(from))/fitted >= fewestFittedPoints {
		return fitted, nil
	}
	return g.Width, nil
}

func (s Source) functionNames(ctx context.Context) (names []string, err error) {
	tree, err := s.View.CallTree(ctx, s.ForTotals().Query)
	if tree == nil {
		if errors.Is(err, store.ErrNoData) {
			err = nil
		}
		return nil, err
	}
	for _, f := range NewTop(tree).Functions {
		names = append(names, f.Name)
	}
	return names, nil
}

// addSummary spreads a summary of rates evenly over the steps in which its profiles began. Those are
// several only if its records are gone.
func (b *seriesBuilder) addSummary(t *store.Term) error {
	from, to := t.Time.UnixNano(), t.Summary.Last.UnixNano()+1
	for label, v := range b.values {
		var given int64
		for i, piece := range b.Pieces(from, to) {
			due := v
			if piece.To < to {
				due = int64(float64(v) * float64(piece.To-from) / float64(to-from))
			}
			b.point(label, i).sum.AddProduct(due-given, 1)
			given = due
		}
	}
	end := to - 1 + min(int64(t.Duration)/int64(max(t.Summary.Terms, 1)), math.MaxInt64-to)
	if b.HasRates = b.HasRates && t.Duration > 0 && !t.Timestamped && t.Type.Mode == store.Rate && (end-from)/b.Width < MaxSteps; !b.HasRates {
		for i := range b.Pieces(from, to) {
			b.recorded[i] = nil
		}
		return b.checkSize(b.points)
	}
	b.spreadRate(t, max(end, to))
	return b.checkSize(b.points)
}

// An attendance is the part of a step that one session's profiles span, and how much of that they cover.
type attendance struct {
	from, to   int64
	profiled   float64
	summarised bool
}

// spreadRate credits a term's values and its duration evenly to the steps from its time until to.
func (b *seriesBuilder) spreadRate(t *store.Term, to int64) {
	from := t.Time.UnixNano()
	for i, piece := range b.Pieces(from, to) {
		share := float64(piece.To-piece.From) / float64(to-from)
		for label, v := range b.values {
			b.point(label, i).spread += float64(v) * share
		}
		if b.recorded[i] = append(b.recorded[i], piece); b.attended[i] == nil {
			b.attended[i] = map[store.SessionID]attendance{}
		}
		a := b.attended[i][t.Session]
		b.attended[i][t.Session] = attendance{min(cmp.Or(a.from, piece.From), piece.From), max(a.to, piece.To), a.profiled + share*float64(t.Duration), a.summarised || t.Summary != nil}
	}
}

// covered returns how much of a step was profiled. A summary does not say when its profiles were taken,
// so where there is one, those of sessions that ran together are taken to coincide.
func (b *seriesBuilder) covered(step int64) uint64 {
	var spans []tally.Interval
	var profiled, spanned, longest float64
	summarised := false
	for _, id := range slices.Sorted(maps.Keys(b.attended[step])) {
		a := b.attended[step][id]
		own := min(a.profiled, float64(a.to-a.from))
		spans, summarised = append(spans, tally.Interval{From: a.from, To: a.to}), summarised || a.summarised
		profiled, spanned, longest = profiled+own, spanned+float64(a.to-a.from), max(longest, own)
	}
	if !summarised {
		return tally.Covered(b.recorded[step])
	}
	return uint64(math.Ceil(max(float64(tally.Covered(spans))*profiled/spanned, longest)))
}
