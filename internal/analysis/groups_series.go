package analysis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// A GroupLine is a group's value over time. Unlike a Line, it has only the steps with data.
type GroupLine struct {
	*Group
	Points []GroupPoint
}

// A GroupPoint is one step of a GroupLine.
type GroupPoint struct {
	Start time.Time
	Value int64
	// Readings is how many were added up to give Value. It is 1 for a level.
	Readings int
	// Peak is the largest reading of the step. Its Group is nil if a level only held on, or there are only summaries.
	Peak Reading
}

// Series returns a line for each group, with the values that NewSeries would give. One step
// begins at the origin.
func (s Split) Series(ctx context.Context, src Source, origin time.Time, step time.Duration) ([]GroupLine, error) {
	b := newSeriesBuilder(Grid{origin.UnixNano(), int64(step)}, map[store.SessionID]*store.SessionInfo{}, callpath.Filter{})
	b.By = groupKey
	src.Query.Summaries.Step, src.Query.Summaries.Origin = step, origin
	type place struct {
		group *Group
		step  int64
	}
	groups, points := map[string]*Group{}, map[place]GroupPoint{}
	var summed store.Term
	partial := s.terms(ctx, src, func(t *store.Term, readings []Reading) error {
		samples := summed.Samples[:0]
		first, last, terms := b.Index(t.Time.UnixNano()), b.Index(t.Time.UnixNano()), 1
		if t.Summary != nil {
			last, terms = b.Index(t.Summary.Last.UnixNano()), t.Summary.Terms
		}
		if last-first >= MaxSteps {
			return b.TooMany()
		}
		for _, r := range readings {
			samples = append(samples, store.Sample{Labels: r.label, Values: []int64{r.Value}})
			groups[r.label[0].Value] = r.Group
			for i := first; i <= last; i++ {
				p := points[place{r.Group, i}]
				if p.Readings += max(terms/int(last-first+1), 1); t.Summary == nil && (p.Peak.Group == nil || r.Value > p.Peak.Value) {
					p.Peak = r
				}
				points[place{r.Group, i}] = p
			}
		}
		summed, summed.Samples = *t, samples
		return cmp.Or(b.add(&summed), b.checkSize(len(points)))
	})
	if Failed(partial) {
		return nil, partial
	}
	if err := b.spreadSnapshots(); err != nil {
		return nil, err
	}
	covered := map[int64]uint64{}
	for i, holds := range b.recorded {
		covered[i] = tally.Covered(holds) // 0 for rates
	}
	var lines []GroupLine
	for key, sums := range b.lines {
		line := GroupLine{Group: groups[key]}
		for _, i := range slices.Sorted(maps.Keys(sums)) {
			p := points[place{line.Group, i}]
			value, err := sums[i].sum.Over(max(covered[i], 1))
			if err != nil {
				return nil, err
			}
			if p.Start, p.Value = time.Unix(0, b.StartOf(i)), value; b.Averaged {
				p.Readings = 1
			}
			line.Points = append(line.Points, p)
		}
		lines = append(lines, line)
	}
	slices.SortFunc(lines, func(a, b GroupLine) int { return slices.Compare(a.Values, b.Values) })
	return lines, partial
}
