package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// through passes a request through h, and gives its status once it is answered.
func through(h http.Handler, body io.Reader) <-chan int {
	status := make(chan int, 1)
	go func() {
		w := httptest.NewRecorder()
		h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/ingest", body))
		if w.Code == http.StatusServiceUnavailable && w.Header().Get("Retry-After") == "" {
			w.Code = 0
		}
		status <- w.Code
	}()
	synctest.Wait()
	return status
}

func wantStatus(t *testing.T, what string, status <-chan int, want int) {
	t.Helper()
	if got := <-status; got != want {
		t.Errorf("%s got %d, want %d", what, got, want)
	}
}

func TestRequestsWaitForATurnWithinBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{maxBody: 10, maxBuffered: 100, maxWaiting: 1, patience: time.Minute, turns: make(chan struct{}, 1)}
		finish := make(chan struct{})
		h := g.wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-finish }))
		running, impatient, start := through(h, nil), through(h, nil), time.Now()
		wantStatus(t, "one too many", through(h, nil), http.StatusServiceUnavailable)
		if time.Since(start) != 0 {
			t.Error("it had to wait to be refused")
		}
		wantStatus(t, "one that waited too long", impatient, http.StatusServiceUnavailable)
		waiting := through(h, nil)
		close(finish)
		wantStatus(t, "the first", running, http.StatusOK)
		wantStatus(t, "the next", waiting, http.StatusOK)
	})
}

func TestBodiesShareOneBudgetOfMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{maxBody: 10, maxBuffered: 15, maxWaiting: 1, turns: make(chan struct{}, 1)}
		h := g.wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		body, sender := io.Pipe()
		slow := through(h, body)
		_, _ = sender.Write(make([]byte, 9))
		synctest.Wait()
		wantStatus(t, "a large body beside it", through(h, strings.NewReader("123456789")), http.StatusServiceUnavailable)
		wantStatus(t, "a small one", through(h, strings.NewReader("123456")), http.StatusOK)
		check(t, sender.Close())
		wantStatus(t, "the slow one", slow, http.StatusOK)
		wantStatus(t, "a large one of unknown length", through(h, io.MultiReader(strings.NewReader("12345678901"))), http.StatusRequestEntityTooLarge)
		if n := g.buffered.Load(); n != 0 {
			t.Errorf("%d bytes are still charged", n)
		}
	})
}
