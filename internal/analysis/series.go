package analysis

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/callpath"
)

// A Series is a value over time.
type Series struct {
	Measure
	Function string        `json:"function,omitempty"`
	By       string        `json:"by,omitempty"`
	Step     time.Duration `json:"step_ns"`
	Total    int64         `json:"total"`
	Lines    []Line        `json:"series"` // the largest first; all have the same times
	Starts   []Start       `json:"starts"`

	Basis Basis `json:"basis,omitzero"`
	// HasRates says that every profile has a duration, and so each Point a Rate.
	HasRates bool `json:"-"`
}

// A Line is the part of a Series that has one value of the label.
type Line struct {
	Label  string  `json:"label"`
	Total  int64   `json:"total"`
	Points []Point `json:"points"`
}

// A Point is one step of a Line.
type Point struct {
	Time  time.Time `json:"time"`
	Value int64     `json:"value"`
	// Rate is the value per second that was profiled, with each profile spread over its
	// duration. Unlike Value, it does not depend on how many happen to begin in the step.
	Rate float64 `json:"rate,omitempty"`
	// Empty says that nothing was recorded in the step, which is not the same as 0.
	Empty bool `json:"empty,omitempty"`
}

// SeriesOptions shape a Series.
type SeriesOptions struct {
	Step     time.Duration // 0 for a round one that gives at most Points points
	Points   int
	Function string // count only the samples that pass through it
	// By gives a line to each value of a label, of sessions or else of samples. Where there
	// is no such label, "session" is the session's ID and "name" its name.
	By string
	// ToTheEnd adds the steps that profiles only reach into, as is done anyway if there is no Step.
	ToTheEnd bool
}

// NewSeries reads a Series. A source that uses summaries must come from ForSeries.
func NewSeries(ctx context.Context, src Source, opts SeriesOptions) (*Series, error) {
	sessions, err := src.sessions(ctx)
	if err != nil {
		return nil, err
	}
	g := NewGrid(src.Query, sessions, opts.Step, opts.Points)
	if opts.Step == 0 {
		if g.Width, err = src.fitStep(ctx, g, sessions); err != nil {
			return nil, err
		}
	}
	b := newSeriesBuilder(g, sessions, src.Filter)
	b.Series = Series{Function: opts.Function, By: opts.By, HasRates: true}
	src.Query.Summaries.Step = time.Duration(b.Width)
	b.stacks.IgnoresLines = opts.Function != "" && callpath.WithoutLines(opts.Function) == opts.Function // as diff and changes name it
	b.function = b.stacks.Function(opts.Function)
	if opts.By == "" {
		b.lines[""] = map[int64]*pointSum{}
	}
	partial := src.terms(ctx, b.add)
	if Failed(partial) {
		return nil, partial
	}
	if opts.Function != "" && !slices.Contains(b.stacks.Through(b.function, b.throughFunction), true) {
		known, err := src.functionNames(ctx)
		return nil, cmp.Or(err, unknownFunction(opts.Function, known))
	}
	if (opts.Step == 0 || opts.ToTheEnd) && b.HasRates {
		b.coverLastProfile(src.Query.Until)
	}
	if err := cmp.Or(b.spreadSnapshots(), b.finish()); err != nil {
		return nil, err
	}
	return &b.Series, partial
}
