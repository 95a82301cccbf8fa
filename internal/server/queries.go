package server

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// maxSlowReaders bounds the queries that have given up their turn. Past it, the oldest is cut off.
const maxSlowReaders = 64

var errSlowReader = errors.New("the client is too slow to read the answer")

// queries runs the requests that read the store. It bounds their time and their memory, and keeps
// a client that is slow to read from holding up the others.
type queries struct {
	timeouts timeouts
	memory   *memoryGuard

	mu   sync.Mutex
	slow []*answerWriter // the oldest first
}

func (qs *queries) wrap(next http.Handler) gatedHandler {
	return func(w http.ResponseWriter, r *http.Request, t turn) {
		watched, done := qs.memory.watch(r.Context())
		defer done()
		ctx, cancel := context.WithTimeout(watched, qs.timeouts.query)
		defer cancel()

		header := w.Header().Clone()
		out := &answerWriter{ResponseWriter: w, patience: qs.timeouts.slowReader}
		out.stopped = func() bool { return errors.Is(context.Cause(watched), qs.memory.cause) }
		out.onSlow = func() { qs.addSlow(out); t.giveUp() }
		defer qs.removeSlow(out)
		defer context.AfterFunc(watched, out.interrupt)()

		aborted := serveUntilAborted(next, out, r.WithContext(ctx))
		switch {
		case out.dropped && !out.started:
			clear(w.Header())
			maps.Copy(w.Header(), header)
			w.Header().Set("X-Go-Pprof", "1") // without which go tool pprof shows only the status
			refuse(w, r, http.StatusServiceUnavailable, qs.memory.cause)
		case out.dropped || aborted:
			panic(http.ErrAbortHandler) // a body that is cut short must not pass for a whole one
		}
	}
}

// serveUntilAborted recovers from the panic with which a handler breaks off its answer.
func serveUntilAborted(h http.Handler, w http.ResponseWriter, r *http.Request) (aborted bool) {
	defer func() {
		cause := recover()
		if aborted = cause == http.ErrAbortHandler; cause != nil && !aborted { //nolint:errorlint // net/http compares it so
			panic(cause)
		}
	}()
	h.ServeHTTP(w, r)
	return false
}

func (qs *queries) addSlow(w *answerWriter) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.slow = append(qs.slow, w); len(qs.slow) > maxSlowReaders {
		qs.slow[0].interrupt()
		qs.slow = slices.Delete(qs.slow, 0, 1)
	}
}

func (qs *queries) removeSlow(w *answerWriter) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	qs.slow = slices.DeleteFunc(qs.slow, func(other *answerWriter) bool { return other == w })
}

// An answerWriter tells when its client is slow, and can be interrupted from another goroutine.
type answerWriter struct {
	http.ResponseWriter
	patience time.Duration // what is left of the time that all writes together may block
	onSlow   func()        // is called once, when that has run out
	stopped  func() bool   // by the memory guard

	started bool // something has gone to the client
	dropped bool // something has not

	mu                   sync.Mutex
	writing, interrupted bool
}

func (w *answerWriter) WriteHeader(status int) {
	if w.dropped = w.dropped || w.stopped(); !w.dropped {
		w.started = true
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *answerWriter) Write(p []byte) (n int, err error) {
	if !w.send(func() { n, err = w.ResponseWriter.Write(p) }) {
		return 0, errSlowReader
	}
	return n, err
}

func (w *answerWriter) Flush() {
	w.send(func() { _ = http.NewResponseController(w.ResponseWriter).Flush() }) // the next write fails too
}

// send runs write, unless the answer has been given up.
func (w *answerWriter) send(write func()) bool {
	defer w.setWriting(false)
	if w.dropped = w.setWriting(true) && w.started || w.dropped || w.stopped(); w.dropped {
		return false
	}
	if w.started = true; w.onSlow == nil {
		write()
		return true
	}
	start, called := time.Now(), make(chan struct{})
	timer := time.AfterFunc(w.patience, func() { w.onSlow(); close(called) })
	write()
	if w.patience -= time.Since(start); !timer.Stop() {
		<-called
		w.onSlow = nil
	}
	return true
}

func (w *answerWriter) setWriting(writing bool) (interrupted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writing = writing
	return w.interrupted
}

// interrupt fails the write that is under way, and those after it.
func (w *answerWriter) interrupt() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.interrupted = true; w.writing {
		w.ResponseWriter.(*response).cutOff()
	}
}
