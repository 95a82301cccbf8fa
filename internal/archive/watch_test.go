package archive

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profstore/profstore/store"
)

// watch returns what a watcher ships, and the function that stops it.
func watch(t *testing.T, a *Archiver, interval time.Duration) (shipped <-chan Result, stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	results, done := make(chan Result, 100), make(chan error)
	go func() { done <- a.Watch(ctx, interval, func(r Result) error { results <- r; return nil }) }()
	return results, func() error { cancel(); return <-done }
}

func (h *host) awaitLog(text string) {
	h.Helper()
	for start := time.Now(); !strings.Contains(h.logged(), text); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			h.Fatalf("%q is not in the log:\n%s", text, h.logged())
		}
	}
}

func TestWatchOutlastsAnOutageAndShipsAsItStops(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s := h.start("api")
	h.write(s)
	var up atomic.Bool
	shipped, stop := watch(t, h.archiver(hooked{to, func(write func() error) error {
		if !up.Load() {
			return errUnavailable
		}
		return write()
	}}), time.Hour)
	h.awaitLog("unavailable; trying again in")
	up.Store(true)
	equal(t, "rows", (<-shipped).Rows, Rows{Sessions: 1, Samples: 2, Markers: 1, Counters: 1})
	h.write(s)
	check(t, stop())
	wantOnce(t, to, h.written)
}

func TestWatchWaitsForItsStore(t *testing.T) {
	t.Parallel()
	gone, to := newHost(t, nil), newMemory()
	check(t, errors.Join(gone.Close(), os.RemoveAll(gone.Dir())))
	shipped, stop := watch(t, gone.archiver(to), time.Millisecond)
	gone.awaitLog("no store")
	h := hostAt(t, gone.Dir(), nil)
	h.write(h.start("api"))
	<-shipped
	check(t, stop())
	wantOnce(t, to, h.written)
}

func TestWatchFailsAtOnceOnAWrongSetting(t *testing.T) {
	t.Parallel()
	h, denied := newHost(t, nil), errors.New("denied")
	h.start("api")
	err := h.archiver(hooked{newMemory(), func(func() error) error { return denied }}).Watch(t.Context(), time.Hour, nil)
	equal(t, "error", err, denied)
}

func TestWatchShipsEarlyWhenTheRingTurnsFast(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, &store.Options{MaxBytes: 1 << 20}), newMemory()
	s := h.start("api")
	shipped, stop := watch(t, h.archiver(to), time.Hour)
	<-shipped
	h.bulky(s, 500)
	select {
	case <-shipped:
	case <-time.After(time.Minute):
		t.Error("half of the ring was written, and nothing was shipped")
	}
	check(t, stop())
	wantOnce(t, to, h.written)
}

func TestBackoffGrowsToItsLimit(t *testing.T) {
	for failures, longest := range map[int]time.Duration{0: firstBackoff, 3: 8 * firstBackoff, 1000: maxBackoff} {
		if d := backoff(failures); d < longest/2 || d > longest {
			t.Errorf("after %d failures: %v, want at most %v and at least half of that", failures, d, longest)
		}
	}
}
