package recorder

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/profstore/profstore/markers"
)

var requestType = markers.MustRegister(markers.Schema{
	Name:       "HTTP",
	ChartLabel: "{marker.data.method} {marker.data.path}",
	TableLabel: "{marker.data.method} {marker.data.path}",
	Locations:  []markers.Location{markers.MarkerChart, markers.MarkerTable, markers.TimelineOverview},
	Fields: []markers.Field{
		{Key: "method", Label: "Method", Format: markers.FormatString},
		{Key: "path", Label: "Path", Format: markers.FormatURL, Searchable: true},
		{Key: "status", Label: "Status", Format: markers.FormatInteger},
		{Key: "bytes", Label: "Sent", Format: markers.FormatBytes},
	},
})

// Middleware records each request as an interval of the type "HTTP", with its method, path, status
// and size, but not its query. The start is recorded at once, so the requests that a crash cuts
// short are on record. An interval is named after its [http.ServeMux] pattern, if next is a ServeMux
// or is behind one.
//
// It also pauses the recorder for a request to /debug/pprof/profile, which would otherwise fail.
func Middleware(next http.Handler) http.Handler {
	return &middleware{next}
}

// middleware is a type, since profiles would name a closure after the function that it was inlined in.
type middleware struct{ next http.Handler }

func (m *middleware) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pattern := r.Pattern
	if mux, ok := m.next.(*http.ServeMux); ok {
		_, pattern = mux.Handler(r)
	}
	// Going by the pattern, a stranger's request to a server with no such route pauses nothing.
	if rec := running.Load(); strings.HasSuffix(pattern, "/debug/pprof/profile") {
		rec.Pause()
		defer rec.Resume()
	}
	method, path := limitedText("method", r.Method), limitedText("path", r.URL.Path)
	span, response := Begin(requestType, cmp.Or(pattern, "request"), method, path), &responseWatcher{ResponseWriter: w}
	returned := false
	defer func() {
		if returned {
			span.End(method, path, markers.Int("status", cmp.Or(response.status, http.StatusOK)), markers.Int("bytes", response.bytes))
		} else {
			span.End(method, path, markers.Bool("panicked", true))
		}
	}()
	m.next.ServeHTTP(response, r)
	returned = true
}

// A responseWatcher notes the status and size of a response, and keeps what handlers expect of the
// writer that it wraps.
type responseWatcher struct {
	http.ResponseWriter
	status int
	bytes  int64
}

func (w *responseWatcher) WriteHeader(status int) {
	if w.status == 0 && (status >= http.StatusOK || status == http.StatusSwitchingProtocols) {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *responseWatcher) sent(n int64) {
	w.status, w.bytes = cmp.Or(w.status, http.StatusOK), w.bytes+n
}

func (w *responseWatcher) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	w.sent(int64(n))
	return n, err
}

func (w *responseWatcher) ReadFrom(r io.Reader) (int64, error) {
	n, err := io.Copy(w.ResponseWriter, r)
	w.sent(n)
	return n, err
}

func (w *responseWatcher) Flush() { _ = w.FlushError() } // http.Flusher cannot report it

func (w *responseWatcher) FlushError() error {
	w.sent(0)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *responseWatcher) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.status = cmp.Or(w.status, http.StatusSwitchingProtocols)
	}
	return conn, buffered, err
}

// CloseNotify is deprecated, but some frameworks assert it unchecked when they stream.
func (w *responseWatcher) CloseNotify() <-chan bool {
	if notifier, ok := w.ResponseWriter.(interface{ CloseNotify() <-chan bool }); ok {
		return notifier.CloseNotify()
	}
	return nil
}

func (w *responseWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
