package recorder_test

import (
	"context"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

func waitHere(release chan struct{})  { <-release }
func waitThere(release chan struct{}) { <-release }
func waitAside(release chan struct{}) { <-release }

func TestEachOverdueRequestGetsItsOwnStack(t *testing.T) {
	_, st := start(t, &recorder.Options{HangThreshold: 20 * time.Millisecond})
	release := make(chan struct{})
	var requests sync.WaitGroup
	defer requests.Wait()
	defer close(release)
	var want sync.Map // a function, by the request's ID
	do := func(ctx context.Context, function string, handle func(context.Context)) {
		_ = recorder.Do(ctx, recorder.Request{Route: "one route"}, func(ctx context.Context) error {
			want.Store(recorder.ID(ctx), function)
			requests.Go(func() { waitAside(release) })
			handle(ctx)
			return nil
		})
	}
	requests.Go(func() { do(t.Context(), "waitHere", func(context.Context) { waitHere(release) }) })
	requests.Go(func() {
		do(t.Context(), "waitThere", func(ctx context.Context) {
			pprof.Do(ctx, pprof.Labels("its", "own"), func(context.Context) { waitThere(release) })
		})
	})
	requests.Go(func() {
		do(t.Context(), "waitHere", func(ctx context.Context) { do(ctx, "waitHere", func(context.Context) { waitHere(release) }) })
	})
	eventually(t, "the stacks of four requests", func() bool {
		right := map[string]bool{}
		for _, m := range collect(t, st.Markers(t.Context(), store.Query{Type: "StillOpen"})) {
			id := m.Attrs[1].Value.String()
			function, _ := want.Load(id)
			for call := m.Stack; call != nil; call = call.Caller {
				if _, name, _ := strings.Cut(call.Frame.Names()[0], "_test.wait"); name != "" {
					if right[id] = true; "wait"+name != function {
						t.Fatalf("request %s is in %v, and not in wait%s", id, function, name)
					}
				}
			}
		}
		return len(right) == 4
	})
}

func TestAClimbOfGoroutinesIsProfiledAtOnce(t *testing.T) {
	_, st := start(t, &recorder.Options{HangThreshold: 20 * time.Millisecond})
	release := make(chan struct{})
	var leaked sync.WaitGroup
	defer leaked.Wait()
	defer close(release)
	waiting := func() (most int64) {
		for _, p := range collect(t, st.Profiles(t.Context(), store.Query{Kind: store.Goroutine})) {
			most = max(most, slices.MaxFunc(p.Samples, func(a, b store.Sample) int { return int(a.Values[0] - b.Values[0]) }).Values[0])
		}
		return most
	}
	// The schedule takes one profile in the first half minute, so it cannot account for both.
	for _, n := range []int64{200, 600} {
		for range n {
			leaked.Go(func() { waitHere(release) })
		}
		eventually(t, "a profile", func() bool { return waiting() >= n/2 })
	}
}
