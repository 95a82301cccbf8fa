package store

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
)

// An eventFilter narrows a selection to some of its events.
type eventFilter struct {
	kinds      index.KindSet
	markerType string                                 // "" for any
	anyTime    bool                                   // the window does not apply
	part       func(*chunkEntry, *index.Session) bool // may be nil
	after      map[chunkmgr.Number]uint32             // the offsets before which all has been read
}

var definitionKinds = kindSet(kindSymbols, kindThread, kindMarkerType, kindMarkerName, kindCounter)

// events visits the selected events, by index, until visit returns false. It opens only the
// chunks that the index says may hold some.
func (sel *selection) events(ctx context.Context, f eventFilter, visit func(*eventReader, *event) bool) error {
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
		var e event
		from := sel.firstUnread(c, &f)
		err := sel.scan(ctx, c, needed, func(r *record) {
			if !r.kind.isEvent() && r.kind != kindEvents {
				reader.define(r)
				return
			}
			id := r.session()
			if !more || sel.sessions[id] == nil || r.kind != kindEvents && f.kinds&kindSet(r.kind) == 0 || r.index.Offset() < from {
				return
			}
			r.events(c.part(id), len(c.series), &e, func(e *event) {
				if more && f.kinds&kindSet(e.kind) != 0 && (f.anyTime || e.times().Overlaps(sel.window)) && reader.selects(r, e, &f) {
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
func (sel *selection) firstUnread(c *chunkEntry, f *eventFilter) uint32 {
	if after := sel.query.After; after.Chunk() == c.Number {
		return max(after.Offset()+1, f.after[c.Number])
	}
	return f.after[c.Number]
}

// wantedSpans returns the offsets of the spans of c that may hold wanted events, and the last.
func (sel *selection) wantedSpans(c *chunkEntry, f *eventFilter) (wanted map[uint32]bool, last uint32) {
	var tags index.TagSet
	var kinds, carried index.KindSet
	for i := range c.summary.Sessions {
		p := &c.summary.Sessions[i]
		s := sel.sessions[SessionID(p.ID)]
		if s == nil || f.part != nil && !f.part(c, p) {
			continue
		}
		// Levels carried over from evicted chunks lie before the times that the index has.
		if s.Truncated && s.parts[0].chunk == c && sel.window.Min < p.Times.Min {
			carried = f.kinds & kindSet(kindCounterValue)
		}
		if !f.anyTime && !p.Times.Overlaps(sel.window) {
			continue
		}
		kinds |= f.kinds &^ kindSet(kindSample, kindMarker)
		if slices.ContainsFunc(p.Series, func(id index.SeriesID) bool { return c.series[id].timed && sel.query.selects(c.series[id]) }) {
			kinds |= f.kinds & kindSet(kindSample)
		}
		for _, tag := range p.MarkerTags {
			if f.kinds&kindSet(kindMarker) != 0 && (f.markerType == "" || c.summary.MarkerTypes[tag] == f.markerType) {
				tags |= tag.Set()
			}
		}
	}
	wanted = map[uint32]bool{}
	for i, span := range c.summary.Spans {
		holds := (span.Kinds&kinds != 0 || span.Tags&tags != 0) && (f.anyTime || span.Times.Overlaps(sel.window))
		if (holds || span.Kinds&carried != 0) && c.summary.SpanEnd(i) > sel.firstUnread(c, f) {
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
	threads     map[localID]*Thread
	onThread    map[localID]bool // whether the query selects the thread
	types       map[index.MarkerTag]*markers.Type
	markerNames map[localID]markerName
	counters    map[localID]*Counter
}

// shared makes equal definitions in different chunks the same pointer.
type shared struct {
	threads   map[Thread]*Thread
	counters  map[Counter]*Counter
	types     map[markers.ID]*markers.Type
	samplings map[*series]*Sampling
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

func (sel *selection) newEventReader(c *chunkEntry) *eventReader {
	return &eventReader{
		replay: newReplay(c, func(*series) bool { return false }), sel: sel,
		threads: map[localID]*Thread{0: nil}, onThread: map[localID]bool{0: sel.query.selectsThread(nil)},
		types: map[index.MarkerTag]*markers.Type{0: nil}, markerNames: map[localID]markerName{}, counters: map[localID]*Counter{},
	}
}

func (er *eventReader) define(r *record) {
	if r.kind == kindSymbols {
		er.undecoded = append(er.undecoded, bytes.Clone(r.Rest()))
	}
	if !r.kind.definesEvents() {
		return
	}
	switch id := r.localID(); r.kind {
	case kindThread:
		t := r.thread()
		er.threads[id], er.onThread[id] = share(&er.sel.shared.threads, t, &t), er.sel.query.selectsThread(&t)
	case kindMarkerType:
		if t := r.markerType(); t != nil {
			er.types[index.MarkerTag(id)] = share(&er.sel.shared.types, t.ID(), t)
		}
	case kindMarkerName:
		er.markerNames[id] = r.markerName()
	case kindCounter:
		c := r.counter()
		er.counters[id] = share(&er.sel.shared.counters, c, &c)
	}
}

// selects reports whether the query wants e. If e refers to what is lost, r's damage is logged.
func (er *eventReader) selects(r *record, e *event, f *eventFilter) bool {
	onThread, defined := er.onThread[e.thread]
	switch e.kind {
	case kindSample:
		s := er.chunk.series[e.series]
		onThread, defined = onThread && er.sel.query.selects(s), defined && len(e.values) == len(s.types)
	case kindMarker:
		t, typed := er.types[e.tag]
		_, named := er.markerNames[e.name]
		onThread, defined = onThread && (f.markerType == "" || t.Name() == f.markerType), defined && typed && named
	case kindCounterValue:
		// Whoever reads on has had the levels that are carried over.
		onThread, defined = !e.carried || f.after == nil && er.sel.query.After == 0, er.counters[e.counter] != nil
	default:
		return true
	}
	if !defined || onThread && !er.hasSymbolsOf(e) {
		er.sel.damage.add(&chunkmgr.DamageError{Path: er.chunk.Path, Offset: r.index.Offset(), Cause: errLostDefinition})
		return false
	}
	return onThread && (e.kind == kindCounterValue || er.accepts(er.sel.sessions[e.session], e.key.Labels))
}

var errLostDefinition = errors.New("an event refers to a definition that is lost")

// hasSymbolsOf decodes symbols only once an event needs them, since markers seldom do, and
// profiles in the same chunk define many.
func (er *eventReader) hasSymbolsOf(e *event) bool {
	has := func() bool {
		return int64(e.key.Stack) <= int64(er.table.Stacks.Len()) && int64(e.key.Labels) <= int64(er.table.Labels.Len())
	}
	for ; !has() && len(er.undecoded) > 0; er.undecoded = er.undecoded[1:] {
		d := wire.NewDecoder(er.undecoded[0])
		er.table.Extend(&d)
	}
	return has()
}
