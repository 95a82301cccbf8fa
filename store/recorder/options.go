package recorder

import (
	"cmp"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/store"
)

// Options configure a Recorder. The zero value gives the defaults.
type Options struct {
	// Name is the service. The default is the name of the executable.
	Name string
	// Labels add to, and replace, those that every session gets: host, pid, go_version, and if
	// the build knows them, version and revision.
	Labels map[string]string
	// Store is passed to [store.Open], and can set the budget.
	Store store.Options

	// The time between profiles. A negative one turns them off. The defaults are 1 s for CPU,
	// 30 s for heap and goroutines, and 60 s for mutex and block. All but CPU are taken less
	// often if they would cost more than 0.5% of a core between them.
	CPUInterval, HeapInterval, GoroutineInterval, ContentionInterval time.Duration

	// WallInterval turns on the wall-clock sampler, which stores the stacks of all goroutines,
	// running or not, at most this often. It backs off to stay within WallBudget, a share of one
	// core, whose default is 0.01.
	WallInterval time.Duration
	WallBudget   float64

	// MemoryLimit is the resident size in bytes at which the process will be killed. The
	// default is its cgroup's limit.
	MemoryLimit int64

	// Trace keeps Go's execution trace around each slow request or span, for "profstore explain".
	// It takes the process's one [runtime/trace.FlightRecorder].
	Trace bool
	// SlowThreshold is how long a request or span must take to count as slow. The default is 250 ms.
	SlowThreshold time.Duration

	// HangThreshold is how long a request may stay open before the goroutines are taken, for the
	// postmortem. The default is 2 s. A negative one turns that off, also for when their number climbs.
	HangThreshold time.Duration

	// FatalSignals lists those of SIGHUP, SIGINT and SIGTERM that the program lets kill it. The
	// recorder notes such a signal and raises it again, so the program dies of it as before. Leave out
	// a signal that the program handles, or it gets it twice. On Windows this does nothing.
	FatalSignals []os.Signal

	// SampleCThreads has the CPU profiler sample threads that C code started, whose time otherwise
	// shows as "[not sampled]". The program must then call Pause before [syscall.Exec].
	SampleCThreads bool

	// NoCrashOutput leaves [debug.SetCrashOutput] to the program, which has only one.
	NoCrashOutput bool

	// OnError is told why something was dropped. It runs on a goroutine of its own, one call at
	// a time; errors during a call are not passed on.
	OnError func(error)
}

func (o *Options) setDefaults() {
	o.CPUInterval = cmp.Or(o.CPUInterval, time.Second)
	o.HeapInterval = cmp.Or(o.HeapInterval, 30*time.Second)
	o.GoroutineInterval = cmp.Or(o.GoroutineInterval, 30*time.Second)
	o.ContentionInterval = cmp.Or(o.ContentionInterval, time.Minute)
	o.HangThreshold = cmp.Or(o.HangThreshold, 2*time.Second)
	if o.SlowThreshold <= 0 {
		o.SlowThreshold = 250 * time.Millisecond
	}
	if !(o.WallBudget > 0) {
		o.WallBudget = 0.01
	}
	labels := processLabels()
	if o.Trace {
		labels[conventions.TraceThreshold] = o.SlowThreshold.String()
	}
	maps.Copy(labels, o.Labels)
	o.Labels = labels
}

func processLabels() map[string]string {
	labels := map[string]string{"pid": strconv.Itoa(os.Getpid()), "go_version": runtime.Version()}
	if host, err := os.Hostname(); err == nil {
		labels["host"] = host
	}
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return labels
	}
	if v := build.Main.Version; v != "" && v != "(devel)" {
		labels["version"] = v
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			labels["revision"] = setting.Value
		}
	}
	return labels
}
