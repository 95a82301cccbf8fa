package recorder

import (
	"cmp"
	"net/http"
	"reflect"
	"runtime"
	"strings"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
)

var httpType = markers.MustRegister(markers.Schema{
	Name:       conventions.HTTPType,
	ChartLabel: "{marker.data.method} {marker.data.path}",
	TableLabel: "{marker.data.method} {marker.data.path}",
	Locations:  []markers.Location{markers.MarkerChart, markers.MarkerTable, markers.TimelineOverview},
	Fields: append([]markers.Field{
		{Key: "method", Label: "Method", Format: markers.FormatString},
		{Key: "path", Label: "Path", Format: markers.FormatURL, Searchable: true},
		{Key: conventions.Status, Label: "Status", Format: markers.FormatInteger},
		{Key: "bytes", Label: "Sent", Format: markers.FormatBytes},
	}, requestFields...),
})

// Middleware records each request as an interval of the type "HTTP", with its method, path, status
// and size, but not its query. The start is recorded at once, so the requests that a crash cuts
// short are on record. So are the headers traceparent and X-Request-Id, and a handler's panic. CPU
// samples get the label "route", and what is written with the request's context belongs to it.
//
// The route is the [http.ServeMux] pattern, if next is a ServeMux or is behind one. Otherwise use
// [MiddlewareWithRoutes]. For a route that ends in /debug/pprof/profile, it acts as [AllowPprof].
func Middleware(next http.Handler) http.Handler {
	if mux, ok := next.(*http.ServeMux); ok {
		return MiddlewareWithRoutes(next, RoutesOf(mux))
	}
	return MiddlewareWithRoutes(next, func(r *http.Request) string { return r.Pattern })
}

// MiddlewareWithRoutes is [Middleware] for a router that is not next itself, or is no ServeMux.
// route names a request before it is handled, or returns "". Keep the number of routes small.
//
//	recorder.MiddlewareWithRoutes(auth(mux), recorder.RoutesOf(mux))
func MiddlewareWithRoutes(next http.Handler, route func(*http.Request) string) http.Handler {
	return &middleware{next, route}
}

// RoutesOf returns a function that gives the pattern by which mux would handle a request.
func RoutesOf(mux *http.ServeMux) func(*http.Request) string {
	return func(r *http.Request) string {
		_, pattern := mux.Handler(r)
		return pattern
	}
}

// middleware is a type, since profiles would name a closure after the function that it was inlined in.
type middleware struct {
	next  http.Handler
	route func(*http.Request) string
}

const profilePath = "pprof/profile"

func (m *middleware) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := cmp.Or(m.route(r), conventions.NoRoute)
	// Going by the route, a stranger's request to a server with no such route pauses nothing.
	if rec := running.Load(); strings.HasSuffix(route, profilePath) {
		rec.Pause()
		defer rec.Resume()
	}
	e := &exchange{attrs: [...]markers.Attr{limitedText("method", r.Method), limitedText("path", r.URL.Path)}}
	c, response := &e.call, &e.response
	c.attrs, response.ResponseWriter = e.attrs[:], w
	c.begin(r.Context(), httpType, route, firstOf(r.Header["Traceparent"]), firstOf(r.Header["X-Request-Id"]))
	defer c.endIfAborted()
	inner := r.WithContext(c.ctx)
	response.watchBody(inner)
	defer passBack(inner, r)
	m.next.ServeHTTP(response.withInterfaces(), inner)
	response.begin(http.StatusOK)
	c.end(nil, markers.Int(conventions.Status, response.status), markers.Int("bytes", response.bytes))
}

// An exchange is all that the middleware needs for a request, in one allocation.
type exchange struct {
	call     call
	response responseWatcher
	attrs    [2]markers.Attr
}

// firstOf is the rest of [http.Header.Get], for a key that is known to be canonical.
func firstOf(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// passBack copies what outer handlers and the server look for once a request has been handled. The
// server removes the temporary files of its form.
func passBack(inner, outer *http.Request) {
	if inner.Pattern != outer.Pattern {
		outer.Pattern = inner.Pattern
	}
	if inner.MultipartForm != outer.MultipartForm {
		outer.MultipartForm = inner.MultipartForm
	}
}

// AllowPprof lets net/http/pprof take CPU profiles, which fails while the recorder has the runtime's
// one profiler. It pauses the recorder during each request whose path ends in pprof/profile:
//
//	go http.ListenAndServe("localhost:6060", recorder.AllowPprof(http.DefaultServeMux))
//
// If next is pprof.Profile itself, any path will do. Put it inside whatever checks who is asking.
func AllowPprof(next http.Handler) http.Handler {
	f, _ := next.(http.HandlerFunc)
	return &pprofAllower{next, runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name() == "net/http/pprof.Profile"}
}

type pprofAllower struct {
	next   http.Handler
	always bool
}

func (a *pprofAllower) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if rec := running.Load(); a.always || strings.HasSuffix(r.URL.Path, profilePath) {
		rec.Pause()
		defer rec.Resume()
	}
	a.next.ServeHTTP(w, r)
}
