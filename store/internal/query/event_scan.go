package query

import (
	"context"
	"errors"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// An eventFilter narrows a selection to some of its events.
type eventFilter struct {
	kinds      index.KindSet
	markerType string                                    // "" for any
	anyTime    bool                                      // the window does not apply
	part       func(*catalog.Chunk, *index.Session) bool // may be nil
	span       func(index.Span) bool                     // may be nil
	event      func(*record.Event) bool                  // may be nil; it is asked before anything is looked up
	after      map[chunkmgr.Number]uint32                // the offsets before which all has been read
}

var definitionKinds = record.KindSet(record.KindSymbols, record.KindThread, record.KindMarkerType, record.KindMarkerName, record.KindCounter)

// events visits the selected events, by index, until visit returns false. It opens only the
// chunks that the index says may hold some.
func (sel *selection) events(ctx context.Context, f eventFilter, visit func(*eventReader, *record.Event) bool) error {
	more := true
	for _, c := range sel.chunksWith(func(*index.Session) bool { return true }) {
		wanted, last := sel.wantedSpans(c, &f)
		if len(wanted) == 0 {
			continue
		}
		reader := sel.newEventReader(c)
		needed := func(span index.Span) bool {
			return more && (wanted[span.Offset] || span.Kinds&definitionKinds != 0 && span.Offset < last)
		}
		var e record.Event
		from := sel.firstUnread(c, &f)
		err := sel.scan(ctx, c, needed, func(r *record.Record) {
			if !r.Kind.IsEvent() && r.Kind != record.KindEvents {
				reader.define(r)
				return
			}
			id := r.Session()
			session := sel.sessions[id]
			if !more || session == nil || r.Kind != record.KindEvents && f.kinds&record.KindSet(r.Kind) == 0 || r.Index.Offset() < from {
				return
			}
			r.Events(c.Part(id), len(c.Series), &e, func(e *record.Event) {
				if more && f.kinds&record.KindSet(e.Kind) != 0 && (f.anyTime || e.Times().Overlaps(sel.window)) &&
					(f.event == nil || f.event(e)) && !session.skipsEvent(e) && reader.selects(r, e, &f) {
					more = visit(reader, e)
				}
			})
		})
		if err != nil || !more {
			return err
		}
	}
	return nil
}

// firstUnread returns the offset in c before which the caller has had everything.
func (sel *selection) firstUnread(c *catalog.Chunk, f *eventFilter) uint32 {
	if after := sel.query.After; after.Chunk() == c.Number {
		return max(after.Offset()+1, f.after[c.Number])
	}
	return f.after[c.Number]
}

// wantedSpans returns the offsets of the spans of c that may hold wanted events, and the last.
func (sel *selection) wantedSpans(c *catalog.Chunk, f *eventFilter) (wanted map[uint32]bool, last uint32) {
	var tags index.TagSet
	var kinds, carried index.KindSet
	times := index.NoTime() // of the sessions that are read, which may be few of the chunk's
	for i := range c.Contents.Sessions {
		p := &c.Contents.Sessions[i]
		s := sel.sessions[model.SessionID(p.ID)]
		if s == nil || s.isSettled(c, p) || f.part != nil && !f.part(c, p) {
			continue
		}
		// Levels carried over from evicted chunks lie before the times that the index has.
		if s.Truncated && s.Parts[0].Chunk == c && sel.window.Min < p.Times.Min {
			carried = f.kinds & record.KindSet(record.KindCounterValue)
		}
		if !f.anyTime && !p.Times.Overlaps(sel.window) {
			continue
		}
		times = times.Union(p.Times)
		kinds |= f.kinds &^ record.KindSet(record.KindSample, record.KindMarker)
		if slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return c.Series[id].Timed && selectsSeries(&sel.query, c.Series[id]) }) {
			kinds |= f.kinds & record.KindSet(record.KindSample)
		}
		for _, tag := range p.MarkerTags {
			if f.kinds&record.KindSet(record.KindMarker) != 0 && (f.markerType == "" || c.Contents.MarkerTypes[tag] == f.markerType) {
				tags |= tag.Set()
			}
		}
	}
	wanted = map[uint32]bool{}
	for i, span := range c.Contents.Spans {
		holds := (span.Kinds&kinds != 0 || span.Tags&tags != 0) && (f.anyTime || span.Times.Overlaps(sel.window) && span.Times.Overlaps(times)) && (f.span == nil || f.span(span))
		if (holds || span.Kinds&carried != 0) && c.Contents.SpanEnd(i) > sel.firstUnread(c, f) {
			wanted[span.Offset], last = true, span.Offset
		}
	}
	return wanted, last
}

// An eventReader tells which events of one chunk are selected.
type eventReader struct {
	*replay.EventReader
	sel      *selection
	onThread map[record.LocalID]bool // whether the query selects the thread
}

func (sel *selection) newEventReader(c *catalog.Chunk) *eventReader {
	return &eventReader{replay.NewEventReader(c, &sel.shared), sel, map[record.LocalID]bool{0: selectsThread(&sel.query, nil)}}
}

func (er *eventReader) define(r *record.Record) {
	if id := er.Define(r); r.Kind == record.KindThread {
		er.onThread[id] = selectsThread(&er.sel.query, er.Threads[id])
	}
}

// selects reports whether the query wants e. If e refers to what is lost, r's damage is logged.
func (er *eventReader) selects(r *record.Record, e *record.Event, f *eventFilter) bool {
	onThread, defined := er.onThread[e.Thread]
	switch e.Kind {
	case record.KindSample:
		s := er.Chunk.Series[e.Series]
		onThread, defined = onThread && selectsSeries(&er.sel.query, s), defined && len(e.Values) == len(s.Types)
	case record.KindMarker, record.KindOpenInterval:
		t, typed := er.Types[e.Tag]
		_, named := er.MarkerNames[e.Name]
		onThread, defined = onThread && (f.markerType == "" || t.Name() == f.markerType), defined && typed && named
	case record.KindCounterValue:
		// Whoever reads on has had the levels that are carried over.
		onThread, defined = !e.Carried || f.after == nil && er.sel.query.After == 0, er.Counters[e.Counter] != nil
	default:
		return true
	}
	if !defined || onThread && !er.HasSymbolsOf(e) {
		er.sel.damage.Add(&chunkmgr.DamageError{Path: er.Chunk.Path, Offset: r.Index.Offset(), Cause: errLostDefinition})
		return false
	}
	return onThread && (e.Kind == record.KindCounterValue || er.sel.sessions[e.Session].accepts(er.Reader, e.Key.Labels))
}

var errLostDefinition = errors.New("an event refers to a definition that is lost")
