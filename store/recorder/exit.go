package recorder

import (
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/profstore/profstore/store"
)

// exitPatience is how long a stalled disk may delay Exit.
const exitPatience = 5 * time.Second

// Exit is [os.Exit] that first stops the running recorder, if there is one, and closes its session
// with the code. A session that ends in os.Exit looks as if its process had been killed.
func Exit(code int) {
	if r := running.Load(); r != nil {
		r.within(exitPatience, func() error {
			r.sink.setExit(&store.Exit{Code: code}) // at once, in case the rest takes too long
			return r.Stop()
		})
	}
	os.Exit(code)
}

// within waits for work, but not for long.
func (r *Recorder) within(patience time.Duration, work func() error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		if err != nil {
			r.sink.report(err)
		}
	case <-time.After(patience):
	}
}

// setExit tries even while other records are dropped untried, since there is no later chance.
func (s *sink) setExit(exit *store.Exit) { s.wrote(s.current.Load().session.SetExit(exit)) }

// inLogFatal reports whether the log package is writing the last line before it exits.
func inLogFatal() bool {
	var pcs [8]uintptr
	for _, pc := range pcs[:runtime.Callers(4, pcs[:])] {
		if name := runtime.FuncForPC(pc - 1).Name(); strings.HasPrefix(name, "log.Fatal") || strings.HasPrefix(name, "log.(*Logger).Fatal") {
			return true
		}
	}
	return false
}
