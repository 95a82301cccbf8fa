package recorder

import (
	"bytes"
	"runtime/pprof"
	"sync"

	"github.com/profstore/profstore/store"
)

// Reasons for a gap in the CPU profiles.
const (
	pausedByProgram = "the program paused the CPU profiler"
	pausedByOther   = "something else held the CPU profiler"
)

// A cpuProfiler runs one CPU profile after another. A profile that is cut short is empty, so each
// is stored as soon as it ends.
type cpuProfiler struct {
	sink *sink

	mu      sync.Mutex
	enabled bool
	holds   int
	output  *lockedBuffer // of the profile in progress, or nil
	paused  string        // the reason that the session has been told
}

// rotate stores the profile in progress, and starts the next if it may.
func (c *cpuProfiler) rotate() { c.change(func() {}) }

func (c *cpuProfiler) hold(n int) { c.change(func() { c.holds = max(c.holds+n, 0) }) }

func (c *cpuProfiler) stop() { c.change(func() { c.enabled = false }) }

func (c *cpuProfiler) change(apply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	apply()
	ended := c.output
	// Output means that somebody else stopped our profile, and the one running now may be theirs.
	if ended != nil && len(ended.bytes()) == 0 {
		pprof.StopCPUProfile()
	}
	var paused string
	switch c.output = nil; {
	case !c.enabled:
	case c.holds > 0:
		paused = pausedByProgram
	default:
		if c.output = new(lockedBuffer); pprof.StartCPUProfile(c.output) != nil {
			c.output, paused = nil, pausedByOther
		}
	}
	if before := c.paused; paused != before && c.sink.write(func(s *store.Session) error { return notePause(s, before, paused) }) {
		c.paused = paused
	}
	if ended != nil {
		c.sink.writeProfile(parseProfile(ended.bytes(), store.CPU))
	}
}

func notePause(s *store.Session, before, now string) error {
	if err := s.Resume(before); err != nil || now == "" {
		return err
	}
	return s.Pause(now)
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Bytes()
}
