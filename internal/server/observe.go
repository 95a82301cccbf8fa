package server

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxLoggedBytes = 400 // of a path, or of the reason for a refusal
	// One sort of refusal is a warning at most this often, since SDKs send the next upload regardless.
	warningInterval = 10 * time.Second
	// A client must take this much of a response within the stall timeout.
	writePiece = 64 << 10
)

// observe counts and logs each request, and cuts off a client that stops reading.
func (s *Server) observe(m *metrics, next http.Handler) http.Handler {
	var mu sync.Mutex
	warned := map[outcome]time.Time{}
	levelOf := func(o outcome) slog.Level {
		mu.Lock()
		defer mu.Unlock()
		if !o.isTrouble() || time.Since(warned[o]) < warningInterval {
			return slog.LevelDebug
		}
		warned[o] = time.Now()
		return slog.LevelWarn
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, finished := time.Now(), false
		watched := &response{ResponseWriter: w, stall: s.timeouts.stall, status: http.StatusOK}
		defer func() {
			if !finished {
				watched.status, watched.reason = http.StatusInternalServerError, []byte("the response was broken off")
			}
			o, took := outcome{routeOf(r.URL.Path), watched.status}, time.Since(start)
			m.count(o, took)
			if level := levelOf(o); s.log.Enabled(r.Context(), level) {
				attrs := []any{"status", o.status, "method", clip(r.Method), "path", clip(r.URL.Path), "client", r.RemoteAddr, "took", took}
				if name := r.URL.Query().Get("name"); name != "" {
					attrs = append(attrs, "name", clip(name))
				}
				if len(watched.reason) > 0 {
					attrs = append(attrs, "reason", strings.TrimSpace(string(watched.reason)))
				}
				s.log.Log(r.Context(), level, "request", attrs...)
			}
		}()
		next.ServeHTTP(watched, r)
		watched.setDeadline(time.Now().Add(watched.stall)) // for what is still in the buffer; net/http clears it
		finished = true
	})
}

func clip(s string) string { return s[:min(len(s), maxLoggedBytes)] }

// An outcome is how a request to a route ended.
type outcome struct {
	route  string
	status int
}

// isTrouble leaves out the mistakes of a reader, who sees the answer.
func (o outcome) isTrouble() bool {
	isWrite := o.route == "ingest" || o.route == "push"
	return o.status >= 500 || o.status == http.StatusForbidden || o.status >= 400 && isWrite
}

// A response notes how a request was answered.
type response struct {
	http.ResponseWriter
	stall  time.Duration
	status int
	reason []byte // the start of an error's body
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Flush is for connect, which does not unwrap.
func (w *response) Flush() {
	w.promptly(func() { _ = http.NewResponseController(w.ResponseWriter).Flush() }) // the next write fails too
}

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (written int, err error) {
	if w.status >= 400 && w.Header().Get("Content-Encoding") == "" {
		w.reason = append(w.reason, p[:min(len(p), maxLoggedBytes-len(w.reason))]...)
	}
	for piece := range slices.Chunk(p, writePiece) {
		var n int
		w.promptly(func() { n, err = w.ResponseWriter.Write(piece) })
		if written += n; err != nil {
			break
		}
	}
	return written, err
}

// promptly bounds only the write itself, since a query may be silent for minutes.
func (w *response) promptly(write func()) {
	w.setDeadline(time.Now().Add(w.stall))
	write()
	w.setDeadline(time.Time{})
}

func (w *response) setDeadline(t time.Time) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(t) // it fails on a closed connection
}
