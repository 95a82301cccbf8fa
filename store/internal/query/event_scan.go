package query

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/catalog"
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

// An eventReader holds the definitions of one chunk, as far as it has been read.
type eventReader struct {
	*replay // for its symbols and labels
	sel     *selection

	undecoded   [][]byte // symbols records, until an event needs them
	threads     map[record.LocalID]*model.Thread
	onThread    map[record.LocalID]bool // whether the query selects the thread
	types       map[index.MarkerTag]*markers.Type
	markerNames map[record.LocalID]record.MarkerName
	counters    map[record.LocalID]*model.Counter
}

// shared makes equal definitions in different chunks the same pointer.
type shared struct {
	threads   map[model.Thread]*model.Thread
	counters  map[model.Counter]*model.Counter
	types     map[markers.ID]*markers.Type
	samplings map[*record.Series]*model.Sampling
}

// share returns the pointer that known has for key, which is v if it had none.
func share[K comparable, V any](known *map[K]*V, key K, v *V) *V {
	if *known == nil {
		*known = map[K]*V{}
	}
	if (*known)[key] == nil {
		(*known)[key] = v
	}
	return (*known)[key]
}

func (sel *selection) newEventReader(c *catalog.Chunk) *eventReader {
	return &eventReader{
		replay: newReplay(c, func(*record.Series) bool { return false }), sel: sel,
		threads: map[record.LocalID]*model.Thread{0: nil}, onThread: map[record.LocalID]bool{0: selectsThread(&sel.query, nil)},
		types: map[index.MarkerTag]*markers.Type{0: nil}, markerNames: map[record.LocalID]record.MarkerName{}, counters: map[record.LocalID]*model.Counter{},
	}
}

func (er *eventReader) define(r *record.Record) {
	if r.Kind == record.KindSymbols {
		er.undecoded = append(er.undecoded, bytes.Clone(r.Rest()))
	}
	if !r.Kind.DefinesEvents() {
		return
	}
	switch id := r.LocalID(); r.Kind {
	case record.KindThread:
		t := r.Thread()
		er.threads[id], er.onThread[id] = share(&er.sel.shared.threads, t, &t), selectsThread(&er.sel.query, &t)
	case record.KindMarkerType:
		if t := r.MarkerType(); t != nil {
			er.types[index.MarkerTag(id)] = share(&er.sel.shared.types, t.ID(), t)
		}
	case record.KindMarkerName:
		er.markerNames[id] = r.MarkerName()
	case record.KindCounter:
		c := r.Counter()
		er.counters[id] = share(&er.sel.shared.counters, c, &c)
	}
}

// selects reports whether the query wants e. If e refers to what is lost, r's damage is logged.
func (er *eventReader) selects(r *record.Record, e *record.Event, f *eventFilter) bool {
	onThread, defined := er.onThread[e.Thread]
	switch e.Kind {
	case record.KindSample:
		s := er.chunk.Series[e.Series]
		onThread, defined = onThread && selectsSeries(&er.sel.query, s), defined && len(e.Values) == len(s.Types)
	case record.KindMarker, record.KindOpenInterval:
		t, typed := er.types[e.Tag]
		_, named := er.markerNames[e.Name]
		onThread, defined = onThread && (f.markerType == "" || t.Name() == f.markerType), defined && typed && named
	case record.KindCounterValue:
		// Whoever reads on has had the levels that are carried over.
		onThread, defined = !e.Carried || f.after == nil && er.sel.query.After == 0, er.counters[e.Counter] != nil
	default:
		return true
	}
	if !defined || onThread && !er.hasSymbolsOf(e) {
		er.sel.damage.Add(&chunkmgr.DamageError{Path: er.chunk.Path, Offset: r.Index.Offset(), Cause: errLostDefinition})
		return false
	}
	return onThread && (e.Kind == record.KindCounterValue || er.accepts(er.sel.sessions[e.Session], e.Key.Labels))
}

var errLostDefinition = errors.New("an event refers to a definition that is lost")

// hasSymbolsOf decodes symbols only once an event needs them, since markers seldom do, and
// profiles in the same chunk define many.
func (er *eventReader) hasSymbolsOf(e *record.Event) bool {
	has := func() bool {
		return int64(e.Key.Stack) <= int64(er.table.Stacks.Len()) && int64(e.Key.Labels) <= int64(er.table.Labels.Len())
	}
	for ; !has() && len(er.undecoded) > 0; er.undecoded = er.undecoded[1:] {
		d := wire.NewDecoder(er.undecoded[0])
		er.table.Extend(&d)
	}
	return has()
}
