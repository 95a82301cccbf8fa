package recorder

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
)

// A responseWatcher notes the status and size of a response.
type responseWatcher struct {
	http.ResponseWriter
	status int
	bytes  int64
	body   bodyWatcher
}

func (w *responseWatcher) WriteHeader(status int) {
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		w.begin(status)
	}
	w.ResponseWriter.WriteHeader(status)
}

// begin is called before anything is sent. Only the first call counts.
func (w *responseWatcher) begin(status int) {
	if w.status != 0 {
		return
	}
	if w.status = status; w.body.cutOff.Load() {
		_, _ = io.ReadAll(http.MaxBytesReader(w.ResponseWriter, io.NopCloser(strings.NewReader("-")), 0)) // it is meant to fail
	}
}

func (w *responseWatcher) Write(p []byte) (int, error) {
	w.begin(http.StatusOK)
	n, err := w.ResponseWriter.Write(p)
	w.bytes += int64(n)
	return n, err
}

func (w *responseWatcher) WriteString(s string) (int, error) {
	w.begin(http.StatusOK)
	n, err := io.WriteString(w.ResponseWriter, s)
	w.bytes += int64(n)
	return n, err
}

func (w *responseWatcher) ReadFrom(r io.Reader) (int64, error) {
	w.begin(http.StatusOK)
	n, err := io.Copy(w.ResponseWriter, r)
	w.bytes += n
	return n, err
}

// CloseNotify is deprecated, but some frameworks assert it unchecked when they stream.
func (w *responseWatcher) CloseNotify() <-chan bool {
	if notifier, ok := find[interface{ CloseNotify() <-chan bool }](w.ResponseWriter); ok {
		return notifier.CloseNotify()
	}
	return nil
}

func (w *responseWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// withInterfaces returns w as a Flusher, a Hijacker and a Pusher, each only if the writer that it
// wraps is one. Handlers choose what to do by that.
func (w *responseWatcher) withInterfaces() http.ResponseWriter {
	_, flushes := find[http.Flusher](w.ResponseWriter)
	_, hijacks := find[http.Hijacker](w.ResponseWriter)
	pusher, pushes := find[http.Pusher](w.ResponseWriter)
	f, h := flusher{w}, hijacker{w}
	switch {
	case flushes && hijacks && pushes:
		return struct {
			*responseWatcher
			flusher
			hijacker
			http.Pusher
		}{w, f, h, pusher}
	case flushes && hijacks: // HTTP/1
		return http1Writer{w}
	case flushes && pushes: // HTTP/2
		return struct {
			*responseWatcher
			flusher
			http.Pusher
		}{w, f, pusher}
	case hijacks && pushes:
		return struct {
			*responseWatcher
			hijacker
			http.Pusher
		}{w, h, pusher}
	case flushes:
		return struct {
			*responseWatcher
			flusher
		}{w, f}
	case hijacks:
		return struct {
			*responseWatcher
			hijacker
		}{w, h}
	case pushes:
		return struct {
			*responseWatcher
			http.Pusher
		}{w, pusher}
	}
	return w
}

// find looks for an interface as [http.ResponseController] does.
func find[T any](w http.ResponseWriter) (found T, ok bool) {
	for {
		wrapper, wraps := w.(interface{ Unwrap() http.ResponseWriter })
		if found, ok = w.(T); ok || !wraps {
			return found, ok
		}
		w = wrapper.Unwrap()
	}
}

// An http1Writer is only a pointer, and so becomes an interface with no allocation.
type http1Writer struct{ *responseWatcher }

func (w http1Writer) Flush()            { flusher{w.responseWatcher}.Flush() }
func (w http1Writer) FlushError() error { return flusher{w.responseWatcher}.FlushError() }

func (w http1Writer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return hijacker{w.responseWatcher}.Hijack()
}

type flusher struct{ w *responseWatcher }

func (f flusher) Flush() { _ = f.FlushError() } // http.Flusher cannot report it

func (f flusher) FlushError() error {
	f.w.begin(http.StatusOK)
	return http.NewResponseController(f.w.ResponseWriter).Flush()
}

type hijacker struct{ w *responseWatcher }

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(h.w.ResponseWriter).Hijack()
	if err == nil && h.w.status == 0 {
		h.w.status = http.StatusSwitchingProtocols
	}
	return conn, buffered, err
}

// A bodyWatcher notices when an [http.MaxBytesReader] cuts a request's body off. That reader has the
// server close the connection through a private method, which no wrapped ResponseWriter can have. So
// the responseWatcher passes the news on, by setting off a MaxBytesReader of its own.
type bodyWatcher struct {
	io.ReadCloser
	cutOff atomic.Bool
}

var maxBytesReaderType = reflect.TypeOf(http.MaxBytesReader(nil, nil, 0))

func (w *responseWatcher) watchBody(r *http.Request) {
	// ParseForm must see a limit that is there already.
	if r.ProtoMajor == 1 && r.Body != nil && r.Body != http.NoBody && reflect.TypeOf(r.Body) != maxBytesReaderType {
		w.body.ReadCloser, r.Body = r.Body, &w.body
	}
}

// Read goes by how a MaxBytesReader ends: it asks for one byte more than it may take, gets it, and
// never reads again. A handler that stops just so of its own accord only loses its keep-alive.
func (b *bodyWatcher) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	cutOff := n == len(p) && (err == nil || cap(p) > len(p))
	if cutOff {
		caller, _, _, _ := runtime.Caller(1)
		cutOff = runtime.FuncForPC(caller).Name() == "net/http.(*maxBytesReader).Read"
	}
	b.cutOff.Store(cutOff)
	return n, err
}
