package web

import (
	"context"
	"errors"
	"net/http"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/crashes"
	"github.com/profstore/profstore/internal/explain"
	"github.com/profstore/profstore/internal/postmortem"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// routeAPI gives each reading command a path, which answers what its --json prints.
func routeAPI(mux *http.ServeMux, st *store.Store) {
	for name, answer := range map[string]func(*reply) error{
		"sessions": func(re *reply) error {
			var q question.Sessions
			return sendOne(re, q.Answer, q.Params())
		},
		"info":    func(re *reply) error { return sendOne(re, question.Info) },
		"top":     func(re *reply) error { return sendStacks(re, &question.Top{}) },
		"tree":    func(re *reply) error { return sendStacks(re, &question.Tree{}) },
		"series":  func(re *reply) error { return sendStacks(re, &question.Series{}) },
		"changes": func(re *reply) error { return sendStacks(re, &question.Changes{}) },
		"diff":    sendDiff,
		"postmortem": func(re *reply) error {
			var q postmortem.Question
			return sendOne(re, q.Answer, q.Params())
		},
		"crashes": func(re *reply) error {
			var q crashes.Question
			return sendOne(re, q.Answer, q.Params())
		},
		"list": func(re *reply) error {
			var q question.List
			return sendOne(re, q.Answer, re.spec.StackParams(), q.Params(), []selection.Param{{Name: "function", Value: selection.Text(&q.Function)}})
		},
		"latency": func(re *reply) error {
			var q question.Latency
			q.Filter.Shown, re.spec.OfRequests = render.ShownText(), true
			return sendOne(re, q.Answer, q.Params())
		},
		"slow": sendSlow,
		"explain": func(re *reply) error {
			var q explain.Question
			return sendOne(re, q.Answer, []selection.Param{{Name: "id", Value: selection.Text(&q.ID)}})
		},
		"markers": func(re *reply) error {
			q := question.Markers{Filter: events.MarkerFilter{Shown: render.ShownText()}}
			return sendListing(re, q.Params(), &q.Listing, question.Convert(q.List, render.NewMarker), q.Summarise)
		},
		"counters": func(re *reply) error {
			var q question.Counters
			return sendListing(re, q.Params(), &q.Listing, q.List, q.Summarise)
		},
	} {
		mux.Handle("GET /api/"+name, replying(st, answer))
	}
}

// sendOne sends one JSON value. To select nothing is no failure, and gives the empty answer.
func sendOne[T any](re *reply, answer func(context.Context, question.Source) (T, error), params ...[]selection.Param) error {
	src, err := re.source(params...)
	if err != nil {
		return err
	}
	value, err := answer(re.r.Context(), src)
	if err := re.failure(err); err != nil && !errors.Is(err, store.ErrNoData) {
		return err
	}
	return sendJSON(re, value)
}

func sendJSON[T any](re *reply, value T) error {
	re.w.Header().Set("Content-Type", "application/json")
	return render.JSONEncoder(re).Encode(value)
}

func sendStacks[T any](re *reply, q question.Question[T]) error {
	return sendOne(re, q.Answer, re.spec.StackParams(), q.Params())
}

func sendSlow(re *reply) error {
	q := question.Slow{Filter: events.MarkerFilter{Shown: render.ShownText()}}
	re.spec.OfRequests = true
	return sendOne(re, func(ctx context.Context, src question.Source) ([]render.Interval, error) {
		if q.Limit == 0 || q.Limit > maxSlowest {
			return nil, selection.Errorf("limit: give one from 1 to %d; the slow command has no such bound", maxSlowest)
		}
		slowest, err := q.Answer(ctx, src)
		return render.NewIntervals(slowest), err
	}, q.Params())
}

// maxSlowest bounds a list that is built in memory.
const maxSlowest = 10_000

func sendDiff(re *reply) error {
	var q question.Diff
	src, err := re.source(re.spec.StackParams(), q.Params())
	if err != nil {
		return err
	}
	d, err := q.Answer(re.r.Context(), src)
	if err := re.failure(err); err != nil {
		return err
	}
	return sendJSON(re, d)
}

// sendListing sends events or their summary, one JSON object a line.
func sendListing[E, G any](re *reply, params []selection.Param, l *question.Listing, each question.Lister[E], groups question.Lister[G]) error {
	src, err := re.source(params)
	if err != nil {
		return err
	}
	if re.w.Header().Set("Content-Type", "application/x-ndjson"); l.Summary {
		return groups(re.r.Context(), src, func(rows []G) error { return render.WriteLines(re, rows) })
	}
	return each(re.r.Context(), src, func(rows []E) error { return render.WriteLines(re, rows) })
}
