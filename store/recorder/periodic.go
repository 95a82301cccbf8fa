package recorder

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/profstore/profstore/internal/cpuprofiler"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

// The counters. The postmortem knows the first three by name.
var (
	rssCounter       = &store.Counter{Name: "rss", Unit: "bytes", Category: "Memory", Description: "resident memory of the process"}
	heapCounter      = &store.Counter{Name: "heap", Unit: "bytes", Category: "Memory", Description: "heap objects, live or not yet swept"}
	limitCounter     = &store.Counter{Name: "memory_limit", Unit: "bytes", Category: "Memory", Description: "the limit of the process's cgroup"}
	goroutineCounter = &store.Counter{Name: "goroutines", Unit: "count", Category: "Runtime", Description: "live goroutines"}
	gcCycleCounter   = &store.Counter{Name: "gc_cycles", Unit: "count", Category: "GC", Description: "garbage collections so far"}
	gcPauseCounter   = &store.Counter{Name: "gc_pause", Unit: "nanoseconds", Category: "GC", Description: "time stopped for garbage collection so far"}
	droppedCounter   = &store.Counter{Name: "dropped", Unit: "count", Category: "Recorder", Description: "records that could not be written"}
)

// recordPeriodically stores the CPU profile, the counters and the recorder's own cost, about each second.
func (r *Recorder) recordPeriodically(ctx context.Context) {
	interval := r.opts.CPUInterval
	if interval < 0 {
		interval = time.Second
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	counters := counterWriter{recorder: r, last: map[*store.Counter]int64{droppedCounter: 0}}
	counters.write()
	for before := time.Now(); ; {
		select {
		case <-ctx.Done():
			counters.write()
			return
		case <-ticker.C:
		}
		start := time.Now()
		if r.sink.reconnect() {
			clear(counters.last)
		}
		cleaned := time.Now()
		r.cpu.rotate()
		r.addOverhead(cleaned)
		counted := time.Now()
		counters.write()
		overhead := store.Overhead{
			Interval: start.Sub(before), Cleaning: cleaned.Sub(start), Counters: time.Since(counted), Threads: time.Duration(r.cost.Swap(0)),
		}
		r.sink.write(func(s *store.Session) error { return s.WriteOverhead(overhead) })
		before = start
	}
}

func (r *Recorder) pollCPUProfiler(ctx context.Context) {
	for sys.Sleep(ctx, cpuprofiler.PollInterval) == nil {
		r.cpu.poll()
	}
}

// A counterWriter writes the counters that have changed.
type counterWriter struct {
	recorder *Recorder
	last     map[*store.Counter]int64
	gc       debug.GCStats
}

func (w *counterWriter) write() {
	r := w.recorder
	debug.ReadGCStats(&w.gc)
	w.set(rssCounter, residentBytes())
	w.set(heapCounter, runtimeMetric(heapObjects))
	if limit := r.memoryLimit(); limit > 0 {
		w.set(limitCounter, limit)
	}
	w.set(goroutineCounter, int64(runtime.NumGoroutine()))
	w.set(gcCycleCounter, w.gc.NumGC)
	w.set(gcPauseCounter, int64(w.gc.PauseTotal))
	w.set(droppedCounter, int64(r.Dropped()))
}

func (w *counterWriter) set(c *store.Counter, v int64) {
	if last, known := w.last[c]; (!known || v != last) && w.recorder.sink.writeCounter(c, v) {
		w.last[c] = v
	}
}

func (s *sink) writeCounter(c *store.Counter, v int64) bool {
	return s.write(func(session *store.Session) error {
		return session.WriteCounter(store.CounterValue{Counter: c, Value: float64(v)})
	})
}

const heapObjects = "/memory/classes/heap/objects:bytes"

func runtimeMetric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
