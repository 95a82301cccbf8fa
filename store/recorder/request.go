package recorder

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// requestFields are those that requests of every type may have.
var requestFields = []markers.Field{
	{Key: conventions.TraceID, Label: "Trace ID", Format: markers.FormatString, Searchable: true},
	{Key: conventions.RequestID, Label: "Request ID", Format: markers.FormatString, Searchable: true},
	{Key: conventions.Error, Label: "Error", Format: markers.FormatString, Searchable: true},
	{Key: conventions.Panicked, Label: "Panicked", Format: markers.FormatString},
	{Key: conventions.Goroutine, Label: "Goroutine", Format: markers.FormatInteger, Hidden: true},
	partOfField,
}

var requestType = markers.MustRegister(markers.Schema{
	Name:      conventions.RequestType,
	Locations: []markers.Location{markers.MarkerChart, markers.MarkerTable, markers.TimelineOverview},
	Fields:    requestFields,
})

// A Request is a unit of work that does not come through [Middleware], such as a gRPC call or a
// queue's job.
type Request struct {
	// Route names its kind, such as the gRPC method. Keep the number of routes small.
	Route string
	// TraceParent is a W3C traceparent, and ID the caller's own name for it. "profstore explain"
	// takes the trace ID and the ID. Either may be empty.
	TraceParent, ID string
	// Attrs are recorded with both its start and its end.
	Attrs []markers.Attr
}

// Do calls handle, and records it as [Middleware] does a request, with the type "Request". It returns
// what handle does. An error or a panic counts as a failure.
func Do(ctx context.Context, r Request, handle func(context.Context) error) (err error) {
	c := &call{attrs: r.Attrs}
	c.begin(ctx, requestType, r.Route, r.TraceParent, r.ID)
	defer c.endIfAborted()
	if err = handle(c.ctx); err != nil {
		c.end(nil, limitedText(conventions.Error, fmt.Sprint(err))) // fmt survives a nil pointer in err
	} else {
		c.end(nil)
	}
	return err
}

// A call is a request that is being handled on this goroutine.
type call struct {
	ctx, outer      context.Context
	withID          spanContext
	span            Span
	attrs, ids      []markers.Attr
	labelled, ended bool
	route           string // a copy of its own: see handlerStacks
	links
}

// maxIncomingID bounds what a stranger can make each request store.
const maxIncomingID = 128

// begin records the start of a call that has only its attrs.
func (c *call) begin(ctx context.Context, t *markers.Type, route, traceParent, id string) {
	if c.ctx, c.outer = ctx, ctx; running.Load() == nil {
		return
	}
	if id := traceID(traceParent); id != "" {
		c.ids = append(c.ids, markers.String(conventions.TraceID, id))
	}
	if id != "" {
		c.ids = append(c.ids, markers.String(conventions.RequestID, limit(id, maxIncomingID)))
	}
	c.route = strings.Clone(route)
	c.span = Begin(t, route, withParent(ctx, append(append(make([]markers.Attr, 0, 4), c.attrs...), c.ids...))...)
	if c.span.recorder != nil {
		c.withID = spanContext{ctx, c.span.id}
		ctx = &c.withID
	}
	c.ctx, c.labelled = pprof.WithLabels(ctx, pprof.Labels(conventions.RouteLabel, c.route)), true
	if pprof.SetGoroutineLabels(c.ctx); c.span.recorder != nil {
		c.span.recorder.calls.add(c)
	}
}

func (c *call) end(stack *store.Stack, outcome ...markers.Attr) {
	if c.ended = true; c.span.recorder != nil {
		c.span.recorder.calls.remove(c)
		attrs := append(append(append(make([]markers.Attr, 0, 8), c.attrs...), outcome...), c.ids...)
		// Go tells a goroutine its number only in a traceback, which costs more than all the rest. A
		// trace has it too, if it reaches back to the start.
		took := time.Since(c.span.began)
		if stack != nil || took >= c.span.recorder.opts.SlowThreshold && (c.span.traced == nil || took > flightMargin) {
			attrs = append(attrs, markers.Int(conventions.Goroutine, goroutineID()))
		}
		c.span.end(stack, attrs)
	}
	if c.labelled {
		pprof.SetGoroutineLabels(c.outer)
	}
}

// endIfAborted must be deferred. It records a panic, and lets it go on.
func (c *call) endIfAborted() {
	if c.ended {
		return
	}
	panicked, cause := markers.Bool(conventions.Panicked, true), recover()
	if cause == nil || cause == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
		c.end(nil, panicked)
	} else {
		c.end(panicStack(), panicked, limitedText(conventions.Error, fmt.Sprint("panic: ", cause)))
	}
	if cause != nil { // or it is runtime.Goexit
		panic(cause)
	}
}

// panicStack returns the stack that is panicking, from the function that raised the panic outwards.
func panicStack() *store.Stack {
	var pcs [64]uintptr
	return stackOf(pcs[:runtime.Callers(3, pcs[:])])
}

func stackOf(pcs []uintptr) *store.Stack {
	var frames []*store.Frame
	for calls, more := runtime.CallersFrames(pcs), true; more; {
		var c runtime.Frame
		if c, more = calls.Next(); c.Function != "runtime.gopanic" && c.Function != "runtime.goexit" {
			frames = append(frames, &store.Frame{Lines: []store.Line{{Function: c.Function, File: c.File, Line: int64(c.Line)}}})
		}
	}
	slices.Reverse(frames)
	return store.NewStack(frames...)
}

func goroutineID() (id int64) {
	var text [40]byte
	_, _ = fmt.Sscanf(string(text[:runtime.Stack(text[:], false)]), "goroutine %d", &id) // 0 is no goroutine's
	return id
}

// traceID returns the second field of a traceparent, which is version-trace-parent-flags, or "".
func traceID(traceParent string) string {
	const length = 55
	if traceParent = strings.TrimSpace(traceParent); len(traceParent) < length || traceParent[2] != '-' || traceParent[35] != '-' {
		return ""
	}
	id := strings.ToLower(traceParent[3:35])
	if strings.Trim(id, "0123456789abcdef") != "" || strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}
