package server

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// A client must take this much of a response within the stall timeout.
const writePiece = 64 << 10

// A response notes how a request was answered, and bounds the time of each write.
type response struct {
	http.ResponseWriter
	stall  time.Duration
	status int
	reason []byte // the start of an error's body

	mu    sync.Mutex
	isCut bool
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Flush is for connect, which does not unwrap.
func (w *response) Flush() {
	w.withDeadline(func() { _ = http.NewResponseController(w.ResponseWriter).Flush() }) // the next write fails too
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
		w.withDeadline(func() { n, err = w.ResponseWriter.Write(piece) })
		if written += n; err != nil {
			break
		}
	}
	return written, err
}

// withDeadline bounds only the write itself, since a query may be silent for minutes.
func (w *response) withDeadline(write func()) {
	w.setDeadline(time.Now().Add(w.stall))
	write()
	w.setDeadline(time.Time{})
}

// cutOff fails every write from now on. Any goroutine may call it while the handler runs.
func (w *response) cutOff() {
	w.mu.Lock()
	w.isCut = true
	w.mu.Unlock()
	w.setDeadline(time.Time{})
}

func (w *response) setDeadline(t time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isCut {
		t = time.Unix(1, 0)
	}
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(t) // it fails on a closed connection
}
