package server

import (
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	maxLoggedBytes = 400 // of a path, or of the reason for a refusal
	// One sort of refusal is a warning at most this often, since SDKs send the next upload regardless.
	warningInterval = 10 * time.Second
)

// observe counts and logs each request, and cuts off a client that stops reading.
func (s *Server) observe(m *metrics, next http.Handler) http.Handler {
	var mu sync.Mutex
	warned := map[outcome]time.Time{}
	levelOf := func(o outcome) slog.Level {
		mu.Lock()
		defer mu.Unlock()
		if !o.deservesWarning() || time.Since(warned[o]) < warningInterval {
			return slog.LevelDebug
		}
		warned[o] = time.Now()
		return slog.LevelWarn
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, finished := time.Now(), false
		watched := &response{ResponseWriter: w, stall: s.timeouts.stall, status: http.StatusOK}
		defer func() {
			if watched.noteGRPCStatus(); !finished {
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
					attrs = append(attrs, "reason", strings.TrimSpace(watched.cause()))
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

// deservesWarning leaves out mistakes in queries, since whoever asks sees the error.
func (o outcome) deservesWarning() bool {
	isWrite := o.route == "ingest" || o.route == "push" || o.route == "otlp"
	return o.status >= 500 || o.status == http.StatusForbidden || o.status >= 400 && isWrite
}
