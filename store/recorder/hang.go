package recorder

import (
	"context"
	"maps"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
	"unsafe"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/cpuprofiler"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

const (
	hangPollInterval = 250 * time.Millisecond

	// While requests stay overdue, the time between looks at the goroutines doubles up to this.
	maxLookInterval = 30 * time.Second
	// A route with an overdue request is no news for this long, and a peak of goroutines likewise.
	hangMemory = time.Minute

	// After a look, the next waits so many times as long as it took: briefly for news, and otherwise
	// enough to stay within 0.5% of a core.
	newsRestFactor = 10
	lookRestFactor = 200

	minGoroutineClimb = 100
	maxKnownRoutes    = 1024
)

var stillOpenType = markers.MustRegister(markers.Schema{
	Name:       conventions.StillOpenType,
	TableLabel: "{marker.data.route}",
	Locations:  []markers.Location{markers.MarkerTable},
	Fields:     []markers.Field{{Key: conventions.RouteLabel, Label: "Route", Format: markers.FormatString, Searchable: true}, partOfField},
})

// watchForHangs takes the goroutines when a request is overdue or their number climbs, since a
// process that is killed for hanging has no last word.
func (r *Recorder) watchForHangs(ctx context.Context) {
	watch := newHangWatch(runtime.NumGoroutine(), time.Now())
	for sys.Sleep(ctx, min(hangPollInterval, max(r.opts.HangThreshold/4, time.Millisecond))) == nil {
		now := time.Now()
		routes, overdue := r.calls.newlyOverdue(now.Add(-r.opts.HangThreshold))
		if watch.observe(now, runtime.NumGoroutine(), routes, overdue) {
			r.noteOpenCalls(now)
			if r.addOverhead(now); r.opts.GoroutineInterval > 0 {
				r.sink.writeCounter(goroutineCounter, int64(runtime.NumGoroutine()))
				r.snapshot(store.Goroutine, false)
			}
			watch.looked(now, time.Since(now))
		}
	}
}

// A hangWatch decides when the goroutines are worth a look. Overdue requests are normal for some
// servers, so it looks often only while something is new.
type hangWatch struct {
	routes map[string]time.Time // when a request of each last became overdue
	peak   int                  // the number of goroutines that a climb is measured from
	aged   time.Time
	news   bool

	last           time.Time // the last look
	took, interval time.Duration
}

func newHangWatch(goroutines int, now time.Time) *hangWatch {
	return &hangWatch{routes: map[string]time.Time{}, peak: goroutines, aged: now}
}

// observe takes the routes whose requests have just become overdue, and whether any request is. It
// reports whether to look now.
func (w *hangWatch) observe(now time.Time, goroutines int, routes []string, overdue bool) bool {
	if now.Sub(w.aged) > hangMemory {
		w.peak, w.aged = min(w.peak, goroutines), now
		maps.DeleteFunc(w.routes, func(_ string, at time.Time) bool { return now.Sub(at) > hangMemory })
	}
	if goroutines >= w.peak+max(w.peak/2, minGoroutineClimb) {
		w.peak, w.news = goroutines, true
	}
	for _, route := range routes {
		if _, known := w.routes[route]; known || len(w.routes) < maxKnownRoutes {
			w.routes[route], w.news = now, w.news || !known
		}
	}
	if !overdue || w.news {
		w.interval = 0
	}
	if w.news {
		return now.Sub(w.last) >= newsRestFactor*w.took
	}
	return overdue && now.Sub(w.last) >= max(w.interval, time.Second, lookRestFactor*w.took)
}

func (w *hangWatch) looked(at time.Time, took time.Duration) {
	w.last, w.took, w.news = at, took, false
	w.interval = min(max(2*w.interval, time.Second), maxLookInterval)
}

// noteOpenCalls writes a marker with the stack of each request that has been open for a while.
func (r *Recorder) noteOpenCalls(now time.Time) {
	calls := r.calls.oldest(now.Add(-r.opts.HangThreshold / 8))
	if len(calls) == 0 {
		return
	}
	stacks := handlerStacks(calls)
	for _, c := range calls {
		if stack := stacks[unsafe.StringData(c.route)]; stack != nil {
			r.sink.write(func(s *store.Session) error {
				return s.WriteMarker(store.Marker{Type: stillOpenType, Name: "still open", Stack: stack, Attrs: []markers.Attr{
					markers.String(conventions.RouteLabel, c.route), markers.String(conventions.PartOf, c.span.ID()),
				}})
			})
		}
	}
}

// handlerStacks returns where the goroutine of each call is, by the address of the call's route. That
// address is in the goroutine's pprof label. Asking each goroutine for its number would cost more than
// recording its request, and a label for each would split up every profile.
func handlerStacks(calls []*call) map[*byte]*store.Stack {
	stacks := map[*byte]*store.Stack{}
	for _, c := range calls {
		stacks[unsafe.StringData(c.route)] = nil
	}
	cpuprofiler.EachLabelled(conventions.RouteLabel, func(route string, pcs []uintptr) {
		// The goroutines that a handler starts have its label too.
		if known, wanted := stacks[unsafe.StringData(route)]; wanted && route != "" && known == nil {
			if stack := stackOf(pcs); isHandler(stack) {
				stacks[unsafe.StringData(route)] = stack
			}
		}
	})
	for _, c := range slices.Backward(calls) { // a call inside another has replaced its label
		if outer, ok := pprof.Label(c.outer, conventions.RouteLabel); ok && stacks[unsafe.StringData(outer)] == nil {
			stacks[unsafe.StringData(outer)] = stacks[unsafe.StringData(c.route)]
		}
	}
	return stacks
}

// isHandler reports whether a stack is inside a call, or so deep that its outer frames are cut off.
func isHandler(stack *store.Stack) bool {
	const deep = 100
	for depth := 0; stack != nil; stack, depth = stack.Caller, depth+1 {
		if name := stack.Frame.Lines[0].Function; depth > deep || name == module+"store/recorder.Do" || name == module+"store/recorder.(*middleware).ServeHTTP" {
			return true
		}
	}
	return false
}
