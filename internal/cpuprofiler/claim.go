package cpuprofiler

import (
	"bytes"
	"io"
	"runtime"
	"runtime/pprof"
	"sync"
)

// A claim keeps runtime/pprof away from the runtime's buffer, which allows only one reader. It is an
// empty profile that is held up while it is being written. Until its release,
// pprof.StartCPUProfile fails, and pprof.StopCPUProfile waits.
type claim struct {
	writing  sync.Once
	held     chan struct{}
	released chan struct{}

	probe   chan struct{} // closed once the last probe has ended
	stopped bool          // somebody else waits in pprof.StopCPUProfile
}

// claimProfiler returns with sampling off.
func claimProfiler() (*claim, error) {
	c := &claim{held: make(chan struct{}), released: make(chan struct{}), probe: make(chan struct{})}
	if err := pprof.StartCPUProfile(c); err != nil {
		return nil, err
	}
	runtime.SetCPUProfileRate(0)
	close(c.probe)
	<-c.held
	return c, nil
}

func (c *claim) Write(p []byte) (int, error) {
	c.writing.Do(func() { close(c.held) })
	<-c.released
	return len(p), nil
}

// stopRequested reports whether somebody waits in pprof.StopCPUProfile. They hold pprof's lock, so
// a probe that takes it does not return. But a probe may also be waiting for a CPU, so the
// goroutines' stacks have the last word.
func (c *claim) stopRequested() bool {
	select {
	case <-c.probe:
		c.probe = make(chan struct{})
		go probe(c.probe)
	default:
		var stacks bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a buffer takes any write
		c.stopped = bytes.Contains(stacks.Bytes(), []byte("runtime/pprof.StopCPUProfile"))
	}
	return c.stopped
}

func probe(ended chan<- struct{}) {
	defer close(ended)
	if pprof.StartCPUProfile(io.Discard) == nil {
		pprof.StopCPUProfile()
	}
}

// release needs sampling to be off, and the buffer empty.
func (c *claim) release() {
	close(c.released)
	<-c.probe
	if !c.stopped { // or the profile that runs now may be theirs
		pprof.StopCPUProfile()
	}
}
