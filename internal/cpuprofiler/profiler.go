// Package cpuprofiler cuts this process's CPU samples into consecutive profiles, with no gap
// between them.
//
// runtime/pprof cannot. Its Stop turns sampling off, and Start cannot turn it on again until a
// goroutine has emptied the runtime's buffer. In a busy program that goroutine waits behind all the
// others, for as long as a second or two. So this package empties the buffer itself.
package cpuprofiler

import (
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/profstore/profstore/store"
)

const (
	hz     = 100
	period = time.Second / hz

	// drainAfter is how much CPU time the runtime's buffer may take. It has room for about 19 s of
	// the deepest stacks.
	drainAfter = 4 * time.Second
)

// PollInterval is how often [Profiler.Poll] must be called.
const PollInterval = 100 * time.Millisecond

// A Profiler makes one profile after another. Each covers all the CPU time that the kernel counted,
// whether sampling was on or not. It is not safe for concurrent use.
type Profiler struct {
	cThreads bool
	symbols  symbolizer

	claim      *claim        // nil while sampling is off
	drainedCPU time.Duration // the process's CPU time at the last drain
	owed       shortfall

	// The profile in progress.
	start      time.Time
	startCPU   time.Duration
	data       []uint64
	tags       []unsafe.Pointer
	hasOffTime bool // sampling was off for some of it
}

// New returns a Profiler whose first profile has begun, with sampling off. cThreads has it sample
// threads that C code started too, with a timer that would kill a program started by syscall.Exec.
func New(cThreads bool) *Profiler {
	return &Profiler{cThreads: cThreads, start: time.Now(), startCPU: processCPUTime(), hasOffTime: true}
}

// On reports whether sampling is on.
func (p *Profiler) On() bool { return p.claim != nil }

// TurnOn starts sampling. It fails while something else has the runtime's profiler.
func (p *Profiler) TurnOn() (err error) {
	if !p.On() {
		if p.claim, err = claimProfiler(); err == nil {
			p.drain(true)
		}
	}
	return err
}

// TurnOff stops sampling, and frees the runtime's profiler.
func (p *Profiler) TurnOff() {
	if p.On() {
		p.drain(false)
		p.claim.release()
		p.claim, p.hasOffTime = nil, true
	}
}

// Poll turns sampling off if the program has called pprof.StopCPUProfile, and keeps the runtime's
// buffer from overflowing.
func (p *Profiler) Poll() {
	switch {
	case !p.On():
	case p.claim.stopRequested():
		p.TurnOff()
	case processCPUTime()-p.drainedCPU > drainAfter:
		p.drain(true)
	}
}

// Next ends the profile in progress, returns it, and begins another.
func (p *Profiler) Next() *store.Profile {
	if p.On() {
		p.drain(true)
	}
	now, cpu := time.Now(), processCPUTime()
	profile := &store.Profile{
		Kind: store.CPU, Time: p.start, Duration: now.Sub(p.start),
		Types:      []store.ValueType{{Name: "samples", Unit: "count"}, {Name: "cpu", Unit: "nanoseconds"}},
		PeriodType: store.ValueType{Name: "cpu", Unit: "nanoseconds"}, Period: int64(period),
	}
	profile.Samples = p.symbols.samples(p.data, p.tags)
	profile.Mappings = slices.Clone(p.symbols.mappings)
	profile.Samples = p.owed.addMissing(profile.Samples, cpu-p.startCPU, p.samplesAreTypical)

	clear(p.tags)
	p.start, p.startCPU, p.data, p.tags, p.hasOffTime = now, cpu, p.data[:0], p.tags[:0], !p.On()
	return profile
}

func (p *Profiler) samplesAreTypical() bool { return !p.hasOffTime && (p.cThreads || !hasCThreads()) }

// drain moves the runtime's samples to p. Only a buffer that is closed can be read without the risk
// of blocking, so sampling stops for that. The goroutine is pinned meanwhile: were it preempted, it
// would wait behind all the others with sampling off.
func (p *Profiler) drain(restart bool) {
	p.drainedCPU = processCPUTime()
	procPin()
	defer procUnpin()
	runtime.SetCPUProfileRate(0)
	for eof := false; !eof; {
		var data []uint64
		var tags []unsafe.Pointer
		data, tags, eof = readProfile()
		p.data, p.tags = append(p.data, data...), append(p.tags, tags...)
	}
	if restart {
		runtime.SetCPUProfileRate(hz)
		if !p.cThreads {
			stopProcessTimer()
		}
	}
}
