package query

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// A selection is a Query applied to a catalog.
type selection struct {
	*catalog.Catalog
	query    model.Query
	window   index.Range
	sessions map[model.SessionID]*selected
	shared   replay.Shared
	damage   record.DamageLog // the catalog's, and what this query has met since

	summaries *summary.Set   // nil unless the query uses them
	judged    []judgedSpan   // by file
	forBasis  bool           // it is to find what is missing
	only      *catalog.Chunk // if set, it is read in place of the catalog's chunks
}

type selected struct {
	*catalog.Session
	perSample []model.Matcher // those that the session's own labels do not settle

	summary  []*summary.Part
	doubtful bool                              // it is merged of sessions that the query would tell apart
	used     map[*summary.Part][]*summary.Span // those that stand in for records, ascending
	settled  map[chunkmgr.Number]uint64        // how many records of each chunk need not be read
}

func (s *selected) acceptsSample(labels []model.Label) bool {
	return !slices.ContainsFunc(s.perSample, func(m model.Matcher) bool { return !m.AcceptsSample(labels) })
}

// accepts reports whether the query selects the samples that have some labels of r's chunk.
func (s *selected) accepts(r *replay.Reader, labels symbols.LabelsID) bool {
	return len(s.perSample) == 0 || r.Accepts(s.ID, labels, s.acceptsSample)
}

// scan visits the records in the spans of c that want accepts.
func (sel *selection) scan(ctx context.Context, c *catalog.Chunk, want func(index.Span) bool, visit func(*record.Record)) error {
	return c.Scan(ctx, &sel.damage, want, visit)
}

func newSelection(cat *catalog.Catalog, q model.Query) *selection {
	return &selection{Catalog: cat, query: q, window: windowOf(&q), sessions: map[model.SessionID]*selected{}, damage: cat.Damage.Clone()}
}

// selectSessions applies what the catalog alone can tell of q.
func selectSessions(ctx context.Context, cat *catalog.Catalog, q model.Query) (sel *selection, err error) {
	if sel = newSelection(cat, q); UsesSummaries(&q) {
		if sel.summaries, err = cat.Summaries(); err != nil {
			return nil, err
		}
		for _, f := range sel.lostFiles() {
			_ = sel.damage.Absorb(f.Fault()) // it is all damage
		}
	}
	return sel, sel.selectSessions(ctx)
}

func (sel *selection) selectSessions(ctx context.Context) error {
	q := sel.query
	wantLast, listed := slices.Contains(q.Sessions, model.LastSession), slices.Sorted(slices.Values(q.Sessions))
	for _, known := range slices.Backward(sel.candidates()) {
		if _, isListed := slices.BinarySearch(listed, known.id); len(listed) > 0 && !wantLast && !isListed {
			continue
		}
		s := sel.consider(known)
		if s == nil || len(listed) > 0 && s.Merged > 0 && !isListedWhole(s, listed) {
			continue
		}
		if wantLast { // the newest that really has a match, which may take reading its records
			alone := selection{Catalog: sel.Catalog, query: q, window: sel.window, sessions: map[model.SessionID]*selected{s.ID: s}}
			unmatched, err := alone.withoutMatchingRecords(ctx)
			if sel.damage.Merge(&alone.damage); err != nil {
				return err
			} else if unmatched[s.ID] {
				continue
			}
		}
		sel.sessions[s.ID], wantLast = s, false
	}
	return nil
}

// isListedWhole reports whether every member of a merged session is among some ascending IDs.
func isListedWhole(s *selected, listed []model.SessionID) bool {
	for id := range s.summary[0].Members.All() {
		if _, found := slices.BinarySearch(listed, model.SessionID(id)); !found {
			return false
		}
	}
	return true
}

func (sel *selection) consider(c candidate) *selected {
	if len(c.summary) > 0 {
		return sel.considerSummarised(c)
	}
	q, o, last := &sel.query, c.detail.Outline(), c.detail.Last()
	if q.Name != "" && string(o.Name) != q.Name || q.Status != 0 && o.Status != q.Status ||
		!sel.reaches(o.Lifetime, o.Status, o.Imported) || record.IndexOf(last.Chunk.Number, last.Last) <= q.After {
		return nil
	}
	return sel.admit(&selected{Session: sel.Describe(c.detail)})
}

// reaches reports whether a session may have had records in the window.
func (sel *selection) reaches(lifetime index.Range, status model.Status, imported bool) bool {
	if status == model.Live && !imported {
		lifetime.Max = max(lifetime.Max, sel.Taken)
	}
	if imported && sel.forBasis && !slices.Contains(sel.query.Sessions, model.LastSession) {
		lifetime.Min = 0 // nothing says how old the records were that it has lost
	}
	return lifetime.Overlaps(sel.window)
}

// admit returns s if it has the kind, the type and the labels that the query asks for.
func (sel *selection) admit(s *selected) *selected {
	q := &sel.query
	values := model.Query{Kind: q.Kind, Type: q.Type}
	if (q.Kind != "" || q.Type != "") && !slices.ContainsFunc(s.series(), func(s *record.Series) bool { return selectsSeries(&values, s) }) {
		return nil
	}
	for _, m := range q.Labels {
		switch value, onSession := s.Labels[m.Key()]; {
		case s.Merged > 0 && slices.Contains(s.summary[0].Varying, m.Key()):
			s.doubtful = true
		case !onSession && slices.Contains(s.labelKeys(), m.Key()):
			s.perSample = append(s.perSample, m)
		case !m.Accepts(value):
			return nil
		}
	}
	if s.Merged > 0 && slices.ContainsFunc(q.Summaries.By, func(key string) bool { return slices.Contains(s.summary[0].Varying, key) }) {
		s.doubtful = true
	}
	return s
}

// chunksWith returns the chunks in which a selected session has a part that want accepts.
func (sel *selection) chunksWith(want func(*index.Session) bool) (chunks []*catalog.Chunk) {
	all := sel.Chunks
	if sel.only != nil {
		all = []*catalog.Chunk{sel.only}
	}
	for _, c := range all {
		if record.IndexOf(c.Number, c.Contents.End) <= sel.query.After || sel.query.InChunkOf != 0 && c.Number != sel.query.InChunkOf.Chunk() {
			continue
		}
		for i := range c.Contents.Sessions {
			p := &c.Contents.Sessions[i]
			if s := sel.sessions[model.SessionID(p.ID)]; s != nil && !s.isSettled(c, p) && want(p) {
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
