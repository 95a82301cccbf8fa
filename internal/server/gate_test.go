package server

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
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
		g := &gate{maxBody: 10, maxWaiting: 1, maxWait: time.Minute, turns: make(chan struct{}, 1)}
		finish := make(chan struct{})
		h := g.wrap(func(http.ResponseWriter, *http.Request, turn) { <-finish })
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

func TestAnUploadKeepsItsPlaceWhenItsClientHangsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &gate{maxBody: 10, maxWaiting: 1, maxWait: time.Minute, turns: make(chan struct{}, 1), outlivesClient: true}
		h := g.wrap(func(http.ResponseWriter, *http.Request, turn) {})
		gone, hangUp := context.WithCancel(t.Context())
		g.turns <- struct{}{}
		waiting := through(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.ServeHTTP(w, r.WithContext(gone)) }), nil)
		hangUp()
		synctest.Wait()
		<-g.turns
		wantStatus(t, "the abandoned upload", waiting, http.StatusOK)
	})
}

func TestBodiesThatDoNotFitInMemoryGoToDisk(t *testing.T) {
	const large = 3 * usualBodyBytes
	text := strings.Repeat("0123456789abcdef", large/16)
	synctest.Test(t, func(t *testing.T) {
		g := &gate{maxBody: large, bodies: bodyPool{maxMemory: large / 3 * 4, maxDisk: large}, turns: make(chan struct{}, 2)}
		h := g.wrap(func(_ http.ResponseWriter, r *http.Request, _ turn) {
			if got, err := io.ReadAll(r.Body); err != nil || len(got) != large && len(got) != usualBodyBytes || !strings.HasPrefix(text, string(got)) {
				t.Errorf("a body came through as %d other bytes: %v", len(got), err)
			}
		})
		stall := func() (finish func()) {
			body, sender := io.Pipe()
			status := through(h, body)
			_, _ = io.WriteString(sender, text)
			synctest.Wait()
			return func() {
				check(t, sender.Close())
				wantStatus(t, "a stalled body", status, http.StatusOK)
			}
		}
		inMemory := stall()
		wantStatus(t, "a large body beside it", through(h, strings.NewReader(text)), http.StatusOK)
		onDisk := stall()
		wantStatus(t, "a large body with no room left", through(h, strings.NewReader(text)), http.StatusServiceUnavailable)
		wantStatus(t, "a usual one", through(h, strings.NewReader(text[:usualBodyBytes])), http.StatusOK)
		onDisk()

		absent := filepath.Join(t.TempDir(), "absent")
		t.Setenv("TMPDIR", absent)
		t.Setenv("TMP", absent)
		wantStatus(t, "a large body with no folder for it", through(h, strings.NewReader(text)), http.StatusServiceUnavailable)
		inMemory()
		wantStatus(t, "too large a body of unknown length", through(h, io.MultiReader(strings.NewReader(text+"!"))), http.StatusRequestEntityTooLarge)
		if memory, disk := g.bodies.memory.Load(), g.bodies.disk.Load(); memory != 0 || disk != 0 {
			t.Errorf("%d bytes of memory and %d of disk are still charged", memory, disk)
		}
	})
}
