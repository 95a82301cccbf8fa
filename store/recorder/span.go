package recorder

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Span is an interval that has begun.
type Span struct {
	recorder *Recorder // nil if it is not being recorded
	typ      *markers.Type
	name     string
	id       conventions.IntervalID
	began    time.Time   // for its monotonic reading
	traced   *tracedSpan // nil without Options.Trace
}

// Begin records the start of an interval. If the program dies before End, the postmortem lists it:
//
//	defer recorder.Begin(nil, "rebuild index").End()
func Begin(t *markers.Type, name string, attrs ...markers.Attr) Span {
	r := running.Load()
	if r == nil {
		return Span{}
	}
	session := r.sink.session()
	if session == nil {
		return Span{}
	}
	s := Span{recorder: r, typ: t, name: name, began: time.Now()}
	s.id = conventions.IntervalID{Session: uint64(session.ID()), Start: uniqueTime(s.began)}
	if !r.sink.wrote(session.WriteMarker(store.Marker{Type: t, Name: name, Phase: markers.Start, Start: time.Unix(0, s.id.Start), Attrs: attrs})) {
		return Span{}
	}
	if r.tracer != nil {
		s.traced = r.tracer.spans.begin(name, s.id, s.began)
	}
	return s
}

// BeginContext is Begin for a span that belongs to the request or span of ctx, if it has one. What is
// written with the context that it returns belongs to the new span:
//
//	ctx, span := recorder.BeginContext(ctx, nil, "load cart")
//	defer span.End()
func BeginContext(ctx context.Context, t *markers.Type, name string, attrs ...markers.Attr) (context.Context, Span) {
	s := Begin(t, name, withParent(ctx, attrs)...)
	if s.recorder != nil {
		ctx = &spanContext{ctx, s.id}
	}
	return ctx, s
}

// End records the end of the interval.
func (s Span) End(attrs ...markers.Attr) { s.end(nil, attrs) }

func (s Span) end(stack *store.Stack, attrs []markers.Attr) {
	if s.recorder == nil {
		return
	}
	start, took := time.Unix(0, s.id.Start), time.Since(s.began)
	if s.traced != nil {
		s.recorder.tracer.spans.end(s.traced, took)
	}
	if session := s.recorder.sink.session(); session != nil {
		s.recorder.sink.wrote(session.WriteMarker(store.Marker{
			Type: s.typ, Name: s.name, Phase: markers.End, Start: start, End: start.Add(took), Stack: stack, Attrs: attrs,
		}))
	}
}

// ID returns what "profstore explain" takes, or "" if the span is not being recorded.
func (s Span) ID() string {
	if s.recorder == nil {
		return ""
	}
	return s.id.String()
}

// ID returns the ID of the innermost request or span of ctx, or "" if it has none.
func ID(ctx context.Context) string {
	if id, ok := ctx.Value(idKey{}).(*conventions.IntervalID); ok {
		return id.String()
	}
	return ""
}

type idKey struct{}

// A spanContext is what context.WithValue would give, in a form that a call can hold without allocating.
type spanContext struct {
	context.Context
	id conventions.IntervalID
}

func (c *spanContext) Value(key any) any {
	if _, asked := key.(idKey); asked {
		return &c.id
	}
	return c.Context.Value(key)
}

var partOfField = markers.Field{Key: conventions.PartOf, Label: "Part of", Format: markers.FormatString, Searchable: true}

func withParent(ctx context.Context, attrs []markers.Attr) []markers.Attr {
	if ctx == nil { // which slog allows
		return attrs
	}
	if parent := ID(ctx); parent != "" {
		return append(slices.Clip(attrs), markers.String(conventions.PartOf, parent))
	}
	return attrs
}

var lastStart atomic.Int64

// uniqueTime returns now in Unix nanoseconds, or a little later if that is taken. It follows a
// clock that was set back.
func uniqueTime(now time.Time) int64 {
	for {
		last, t := lastStart.Load(), now.UnixNano()
		if t <= last && last-t < int64(time.Millisecond) {
			t = last + 1
		}
		if lastStart.CompareAndSwap(last, t) {
			return t
		}
	}
}
