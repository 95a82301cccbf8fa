package recorder

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/cpuprofiler"
)

// ErrRunning means that the process has a recorder already. The runtime has only one CPU
// profiler and one crash output.
var ErrRunning = errors.New("a recorder is already running in this process")

var (
	lifecycle sync.Mutex // orders Start and Stop, and guards recorded
	running   atomic.Pointer[Recorder]
	recorded  = map[string]bool{} // the stores that have some of this process's cumulative values
)

// The recorder's goroutines have this profiler label, so that its own work can be told apart.
const ownLabel, ownLabelValue = "profstore", "recorder"

// A Recorder records the running program into one session. A nil *Recorder does nothing, so
// its methods may be called after Start has failed.
type Recorder struct {
	opts   Options
	sink   *sink
	cpu    cpuRecorder
	tracer *tracer // nil without Options.Trace
	calls  openCalls

	cost         atomic.Int64 // nanoseconds spent on profiles since the overhead was last written
	restoreRates func()

	quit    context.CancelFunc // guarded by lifecycle; nil once the workers have stopped
	workers sync.WaitGroup
}

// Start opens or creates the store in dir, and records the program into a new session until
// Stop. opts may be nil.
func Start(dir string, opts *Options) (*Recorder, error) {
	lifecycle.Lock()
	defer lifecycle.Unlock()
	if old := running.Load(); old != nil {
		if old.quit != nil {
			return nil, ErrRunning
		}
		// It was stopped during a panic, which the program has survived.
		running.Store(nil)
		if err := old.sink.close(); err != nil {
			old.sink.report(err)
		}
	}
	r := &Recorder{}
	if opts != nil {
		r.opts = *opts
	}
	r.opts.setDefaults()
	var err error
	if r.sink, err = openSink(dir, &r.opts); err != nil {
		return nil, fmt.Errorf("start recorder: %w", err)
	}
	r.restoreRates = enableContentionProfiles(r.opts.ContentionInterval > 0)
	if r.cpu.sink = r.sink; r.opts.CPUInterval > 0 {
		r.cpu.profiler = cpuprofiler.New(r.opts.SampleCThreads)
		r.cpu.rotate()
	}

	var ctx context.Context
	ctx, r.quit = context.WithCancel(context.Background())
	repeated := recorded[r.sink.dir]
	recorded[r.sink.dir] = true
	r.goWorker(ctx, r.recordPeriodically)
	if r.opts.CPUInterval > 0 {
		r.goWorker(ctx, r.pollCPUProfiler)
	}
	r.goWorker(ctx, func(ctx context.Context) { r.recordSnapshots(ctx, repeated) })
	if r.opts.WallInterval > 0 {
		r.goWorker(ctx, r.sampleWallClock)
	}
	if r.opts.Trace {
		r.tracer = newTracer(r.sink)
		r.goWorker(ctx, r.tracer.run)
	}
	if r.opts.HangThreshold > 0 {
		r.goWorker(ctx, r.watchForHangs)
	}
	r.catchFatalSignals(ctx)
	running.Store(r)
	return r, nil
}

// goWorker runs a loop in the background. A fault in it must not take the host down.
func (r *Recorder) goWorker(ctx context.Context, loop func(context.Context)) {
	r.workers.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				r.sink.report(fmt.Errorf("a part of the recorder stopped: %v", cause))
			}
		}()
		pprof.Do(ctx, pprof.Labels(ownLabel, ownLabelValue), loop)
	})
}

// Stop stores the last profiles, closes the session and ends every goroutine of the recorder.
//
// If it is deferred and runs because of a panic, it leaves the session open, so that the crash
// and its report are recorded. A program that then recovers can call Stop again, or Start,
// to close it.
func (r *Recorder) Stop() error {
	if r == nil {
		return nil
	}
	lifecycle.Lock()
	defer lifecycle.Unlock()
	if running.Load() != r {
		return nil
	}
	if r.quit != nil {
		r.quit()
		r.workers.Wait()
		r.cpu.stop()
		r.restoreRates()
		r.quit = nil
	}
	if isPanicking() {
		return r.sink.sync()
	}
	running.Store(nil)
	return r.sink.close()
}

// isPanicking reports whether a panic is unwinding this goroutine. Unlike recover, it leaves the
// panic as it is.
func isPanicking() bool {
	var callers [32]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	for {
		frame, more := frames.Next()
		if frame.Function == "runtime.gopanic" || !more {
			return frame.Function == "runtime.gopanic"
		}
	}
}

// Pause frees the runtime's CPU profiler, for the program to take a profile of its own, and
// notes the gap. Everything else is still recorded. Each Pause needs a Resume.
func (r *Recorder) Pause() {
	if r != nil {
		r.cpu.hold(1)
	}
}

// Resume undoes Pause.
func (r *Recorder) Resume() {
	if r != nil {
		r.cpu.hold(-1)
	}
}

// Dropped returns how many records could not be written.
func (r *Recorder) Dropped() uint64 {
	if r == nil {
		return 0
	}
	return r.sink.dropped.Load()
}

// addOverhead adds the time since start to the recorder's overhead, and returns it.
func (r *Recorder) addOverhead(start time.Time) time.Duration {
	took := time.Since(start)
	r.cost.Add(int64(took))
	return took
}
