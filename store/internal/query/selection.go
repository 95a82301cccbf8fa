package query

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A selection is a Query applied to a catalog.
type selection struct {
	*catalog.Catalog
	query    model.Query
	window   index.Range
	sessions map[model.SessionID]*selected
	shared   shared
	damage   record.DamageLog // the catalog's, and what this query has met since
}

type selected struct {
	*catalog.Session
	perSample []model.Matcher // those that the session's own labels do not settle
}

func (s *selected) acceptsSample(labels []model.Label) bool {
	return !slices.ContainsFunc(s.perSample, func(m model.Matcher) bool { return !m.AcceptsSample(labels) })
}

// scan visits the records in the spans of c that want accepts.
func (sel *selection) scan(ctx context.Context, c *catalog.Chunk, want func(index.Span) bool, visit func(*record.Record)) error {
	return c.Scan(ctx, &sel.damage, want, visit)
}

// selectSessions applies what the catalog alone can tell of q.
func selectSessions(ctx context.Context, cat *catalog.Catalog, q model.Query) (*selection, error) {
	sel := &selection{Catalog: cat, query: q, window: windowOf(&q), sessions: map[model.SessionID]*selected{}, damage: cat.Damage.Clone()}
	wantLast, listed := slices.Contains(q.Sessions, model.LastSession), slices.Sorted(slices.Values(q.Sessions))
	for _, known := range slices.Backward(cat.Sessions) {
		if _, isListed := slices.BinarySearch(listed, known.ID()); len(listed) > 0 && !wantLast && !isListed {
			continue
		}
		s := sel.consider(known)
		if s == nil {
			continue
		}
		if wantLast { // the newest that really has a match, which may take reading its records
			alone := selection{Catalog: cat, query: q, window: sel.window, sessions: map[model.SessionID]*selected{s.ID: s}}
			unmatched, err := alone.withoutMatchingRecords(ctx)
			if sel.damage.Merge(&alone.damage); err != nil {
				return nil, err
			} else if unmatched[s.ID] {
				continue
			}
		}
		sel.sessions[s.ID], wantLast = s, false
	}
	return sel, nil
}

func (sel *selection) consider(h catalog.Parts) *selected {
	q, o, last := &sel.query, h.Outline(), h.Last()
	if o.Status == model.Live && !o.Imported {
		o.Lifetime.Max = max(o.Lifetime.Max, sel.Taken)
	}
	if q.Name != "" && string(o.Name) != q.Name || q.Status != 0 && o.Status != q.Status ||
		!o.Lifetime.Overlaps(sel.window) || record.IndexOf(last.Chunk.Number, last.Last) <= q.After {
		return nil
	}
	known, all := sel.Describe(h), h.Series()
	if values := (model.Query{Kind: q.Kind, Type: q.Type}); (q.Kind != "" || q.Type != "") && !slices.ContainsFunc(all, func(s *record.Series) bool { return selectsSeries(&values, s) }) {
		return nil
	}
	s := &selected{Session: known}
	for _, m := range q.Labels {
		value, onSession := known.Labels[m.Key()]
		if !onSession && slices.ContainsFunc(all, func(s *record.Series) bool { return slices.Contains(s.LabelKeys, m.Key()) }) {
			s.perSample = append(s.perSample, m)
		} else if !m.Accepts(value) {
			return nil
		}
	}
	return s
}

// chunksWith returns the chunks in which a selected session has a part that want accepts.
func (sel *selection) chunksWith(want func(*index.Session) bool) (chunks []*catalog.Chunk) {
	for _, c := range sel.Chunks {
		if record.IndexOf(c.Number, c.Contents.End) <= sel.query.After {
			continue
		}
		for i := range c.Contents.Sessions {
			if p := &c.Contents.Sessions[i]; sel.sessions[model.SessionID(p.ID)] != nil && want(p) {
				chunks = append(chunks, c)
				break
			}
		}
	}
	return chunks
}

// windowOf returns the nanoseconds that are in the window.
func windowOf(q *model.Query) index.Range {
	clamp := func(t time.Time) int64 {
		switch {
		case t.Before(clock.Earliest):
			return -1
		case t.After(clock.Latest):
			return clock.Latest.UnixNano() + 1
		}
		return t.UnixNano()
	}
	w := index.Range{Min: math.MinInt64, Max: math.MaxInt64 - 1}
	if !q.Since.IsZero() {
		w.Min = clamp(q.Since)
	}
	if !q.Until.IsZero() {
		w.Max = clamp(q.Until) - 1
	}
	return w
}

// selectsSeries reports whether a series has the kind and a type that q asks for.
func selectsSeries(q *model.Query, s *record.Series) bool {
	if s.CPUTime != nil && cputime.IsAskedBy(q.Type) && (q.Kind == "" || q.Kind == model.CPU) {
		return q.Thread == "" || s.Timed
	}
	return (q.Kind == "" || s.Kind == q.Kind) && (q.Type == "" || s.Find(q.Type) >= 0) && (q.Thread == "" || s.Timed)
}

func selectsThread(q *model.Query, t *model.Thread) bool {
	if q.Thread == "" || t == nil {
		return q.Thread == ""
	}
	id := strconv.FormatInt(t.ID, 10)
	return q.Thread == t.Name || q.Thread == id || q.Thread == strconv.FormatInt(t.PID, 10)+"/"+id
}
