package recorder

import (
	"context"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

const (
	// How often memory is looked at while it is steady, and while it rises.
	steadyPollInterval = 100 * time.Millisecond
	risingPollInterval = 10 * time.Millisecond

	// firstSnapshotDelay is soon enough for a crash loop to have some, and late enough to show more
	// than start-up.
	firstSnapshotDelay = 5 * time.Second

	// After a profile, its kind waits at least idleFactor times as long as it took. That keeps the
	// four kinds within 0.5% of a core.
	idleFactor = 800
)

// A schedule is when one kind of profile is taken.
type schedule struct {
	kind     store.Kind
	interval time.Duration
	due      time.Time
}

// recordSnapshots stores the profiles other than CPU: on a schedule, when memory climbs, and at the
// end. repeated says that an earlier session has counted the cumulative values so far.
func (r *Recorder) recordSnapshots(ctx context.Context, repeated bool) {
	var schedules []*schedule
	for kind, interval := range map[store.Kind]time.Duration{
		store.Heap: r.opts.HeapInterval, store.Goroutine: r.opts.GoroutineInterval,
		store.Mutex: r.opts.ContentionInterval, store.Block: r.opts.ContentionInterval,
	} {
		if interval > 0 {
			schedules = append(schedules, &schedule{kind, interval, time.Now().Add(min(interval, firstSnapshotDelay))})
			if repeated && kind != store.Goroutine {
				r.snapshot(kind, true)
			}
		}
	}
	watch, lowered := memoryWatch{peak: residentBytes()}, time.Now()
	watch.lower(r.memoryLimit())
	var goroutinesDue time.Time
	for pause := risingPollInterval; sys.Sleep(ctx, pause) == nil; {
		size := residentBytes()
		alarm, rising := watch.observe(size)
		if pause = steadyPollInterval; rising {
			pause = risingPollInterval
		}
		if alarm {
			r.recordMemoryRise(size, watch.limit, &goroutinesDue)
		}
		if time.Since(lowered) > time.Minute {
			watch.lower(r.memoryLimit())
			lowered = time.Now()
		}
		for _, s := range schedules {
			if time.Now().After(s.due) {
				s.due = time.Now().Add(max(s.interval, idleFactor*r.snapshot(s.kind, false)))
			}
		}
	}
	for _, s := range schedules {
		r.snapshot(s.kind, false)
	}
}

// snapshot stores one profile, and returns what that cost.
func (r *Recorder) snapshot(kind store.Kind, baseline bool) time.Duration {
	start := time.Now()
	take := pprofconv.Lookup
	if kind == store.Block || kind == store.Goroutine {
		take = takeWithoutOwn
	}
	p, err := take(kind)
	if err == nil {
		p.Baseline = baseline
	}
	r.sink.writeProfile(p, err)
	return r.addOverhead(start)
}

// recordMemoryRise stores what explains a rise in memory, most useful first, since the process may have
// only moments left.
func (r *Recorder) recordMemoryRise(size, limit int64, goroutinesDue *time.Time) {
	r.sink.writeCounter(rssCounter, size)
	r.sink.writeCounter(heapCounter, runtimeMetric(heapObjects))
	if r.opts.HeapInterval > 0 {
		r.snapshot(store.Heap, false)
	}
	// A leak of goroutines makes each goroutine profile slower, so they get at most a tenth of a core.
	if r.opts.GoroutineInterval > 0 && time.Now().After(*goroutinesDue) {
		*goroutinesDue = time.Now().Add(10 * r.snapshot(store.Goroutine, false))
	}
	// A heap profile is as of an earlier garbage collection, and may miss the whole climb. Near
	// the limit, that is worth a collection.
	if r.opts.HeapInterval > 0 && limit > 0 && size > limit/2 {
		runtime.GC()
		r.snapshot(store.Heap, false)
	}
}

// The runtime samples one in so many mutex contentions, and one blocking event for each so much
// time blocked.
const (
	mutexFraction = 100
	blockRate     = 10 * time.Millisecond
)

// enableContentionProfiles turns on the runtime's sampling, where the program has not, and returns
// how to undo that.
func enableContentionProfiles(wanted bool) (restore func()) {
	mutex := wanted && runtime.SetMutexProfileFraction(-1) == 0
	// The block rate cannot be read. Records that no recorder caused show that it has been set.
	block := wanted && (blockRateIsOurs || pprof.Lookup("block").Count() == 0)
	set := func(from, fraction int, rate time.Duration) {
		if mutex && runtime.SetMutexProfileFraction(-1) == from { // or the program has set it since
			runtime.SetMutexProfileFraction(fraction)
		}
		if block {
			runtime.SetBlockProfileRate(int(rate))
		}
	}
	blockRateIsOurs = blockRateIsOurs || block
	set(0, mutexFraction, blockRate)
	return func() { set(mutexFraction, 0, 0) }
}

var blockRateIsOurs bool // guarded by lifecycle
