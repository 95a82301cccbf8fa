package server

import (
	"context"
	"fmt"
	"runtime"
	runtimemetrics "runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/term"
)

const (
	// A query's slices may double at any moment, and the collector needs room to work. So queries
	// are stopped once the live heap is this fraction of the server's bound.
	heapShare = 4

	heapCheckInterval = 10 * time.Millisecond
	// stopPatience is how long a stopped query gets to free its memory before the next is stopped.
	stopPatience = 250 * time.Millisecond
)

// A memoryGuard stops queries when the heap grows too large. How much a query needs shows only as
// it runs, and Go cannot tell whose the heap is. So the oldest goes first, as the likeliest cause.
type memoryGuard struct {
	maxHeap int64
	heap    func() int64 // tests replace it
	cause   error

	mu       sync.Mutex
	running  []*guarded // the oldest first
	checking bool       // an idle server does not poll
}

type guarded struct {
	stop  context.CancelCauseFunc
	ended chan struct{}
}

func newMemoryGuard(maxMemory int64) *memoryGuard {
	g := &memoryGuard{maxHeap: maxMemory / heapShare, cause: fmt.Errorf(
		"the query was stopped to keep the server within its --max-memory of %s: select less, with since, until or session, or use the command line",
		term.Bytes(maxMemory))}
	g.heap = g.liveHeap
	return g
}

// watch returns a context that ends with g.cause if memory runs short. Call done when the work is over.
func (g *memoryGuard) watch(ctx context.Context) (_ context.Context, done func()) {
	ctx, stop := context.WithCancelCause(ctx)
	q := &guarded{stop, make(chan struct{})}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running = append(g.running, q); !g.checking {
		g.checking = true
		go g.check()
	}
	return ctx, func() {
		g.remove(q)
		stop(nil)
		close(q.ended)
	}
}

func (g *memoryGuard) remove(q *guarded) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running = slices.DeleteFunc(g.running, func(other *guarded) bool { return other == q })
}

// check runs for as long as any query does.
func (g *memoryGuard) check() {
	for {
		time.Sleep(heapCheckInterval)
		oldest := g.oldest()
		if oldest == nil {
			return
		}
		if g.heap() <= g.maxHeap {
			continue
		}
		g.remove(oldest)
		oldest.stop(g.cause)
		select {
		case <-oldest.ended:
		case <-time.After(stopPatience):
		}
	}
}

func (g *memoryGuard) oldest() *guarded {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.checking = len(g.running) > 0; g.checking {
		return g.running[0]
	}
	return nil
}

// liveHeap collects garbage to find the true figure, but only if that may be well over the limit.
// Otherwise a heap just under the limit would be collected without pause.
func (g *memoryGuard) liveHeap() int64 {
	if heapMetric("/memory/classes/heap/objects:bytes") <= g.maxHeap+g.maxHeap/4 {
		return 0
	}
	runtime.GC()
	return heapMetric("/gc/heap/live:bytes")
}

func heapMetric(name string) int64 {
	sample := []runtimemetrics.Sample{{Name: name}}
	runtimemetrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
