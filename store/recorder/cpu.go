package recorder

import (
	"sync"

	"github.com/profstore/profstore/internal/cpuprofiler"
	"github.com/profstore/profstore/store"
)

// Reasons for a gap in the CPU samples.
const (
	pausedByProgram = "the program paused the CPU profiler"
	pausedByOther   = "something else held the CPU profiler"
)

// A cpuRecorder stores one CPU profile after another, and shares the runtime's profiler with the
// program.
type cpuRecorder struct {
	sink *sink

	mu       sync.Mutex
	profiler *cpuprofiler.Profiler // nil if CPU profiles are off, or have stopped
	holds    int                   // calls of Pause that still lack their Resume
	paused   pauseNote
}

// rotate stores the profile in progress, and samples the next if it may.
func (c *cpuRecorder) rotate() { c.hold(0) }

// hold is rotate, after adding n to the number of holds.
func (c *cpuRecorder) hold(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.profiler == nil {
		return
	}
	var reason string
	if c.holds = max(c.holds+n, 0); c.holds > 0 {
		c.profiler.TurnOff()
		reason = pausedByProgram
	} else if c.profiler.TurnOn() != nil {
		reason = pausedByOther
	}
	c.paused.set(c.sink, reason)
	c.sink.writeProfile(c.profiler.Next(), nil)
}

func (c *cpuRecorder) poll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.profiler != nil && c.profiler.On() {
		if c.profiler.Poll(); !c.profiler.On() {
			c.paused.set(c.sink, pausedByOther)
		}
	}
}

func (c *cpuRecorder) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.profiler != nil {
		last := c.profiler.Next()
		c.profiler.TurnOff()
		c.profiler = nil
		c.paused.set(c.sink, "")
		c.sink.writeProfile(last, nil)
	}
}

// A pauseNote keeps the session told why something is not being recorded.
type pauseNote struct {
	session *store.Session
	reason  string
}

// set notes the reason, which is empty once recording goes on.
func (p *pauseNote) set(sink *sink, reason string) {
	if reason == p.reason && (reason == "" || p.session == sink.current.Load().session) {
		return
	}
	sink.write(func(s *store.Session) (err error) {
		if err = s.Resume(p.reason); err == nil && reason != "" {
			err = s.Pause(reason)
		}
		if err == nil {
			*p = pauseNote{s, reason}
		}
		return err
	})
}
