package recorder

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

// signalNames has the signals that end a Go program without a report, and can be caught.
var signalNames = map[os.Signal]string{syscall.SIGHUP: "SIGHUP", syscall.SIGINT: "SIGINT", syscall.SIGTERM: "SIGTERM"}

const (
	// signalPatience is how long a stalled disk may delay a signal.
	signalPatience = 250 * time.Millisecond
	// A process that lives this long after a signal has handled it.
	signalSurvival = time.Second
)

// catchFatalSignals starts a worker for each of Options.FatalSignals.
func (r *Recorder) catchFatalSignals(ctx context.Context) {
	seen := map[os.Signal]bool{}
	for _, sig := range r.opts.FatalSignals {
		switch {
		case signalNames[sig] == "":
			r.sink.report(fmt.Errorf("FatalSignals has %q, but only SIGHUP, SIGINT and SIGTERM can be recorded", sig))
		case seen[sig], runtime.GOOS == "windows": // where a signal cannot be raised again
		case signal.Ignored(sig): // as under nohup, which catching it would undo
		default:
			caught := make(chan os.Signal, 1)
			signal.Notify(caught, sig)
			seen[sig] = true
			r.goWorker(ctx, func(ctx context.Context) { r.passOn(ctx, caught) })
		}
	}
}

// passOn records a signal, and raises it again to do what it would have done.
func (r *Recorder) passOn(ctx context.Context, caught chan os.Signal) {
	var sig os.Signal
	select {
	case sig = <-caught:
	case <-ctx.Done():
	}
	if signal.Stop(caught); sig == nil && len(caught) > 0 { // it came with Stop, and must not be lost
		sig = <-caught
	} else if sig == nil {
		return
	}
	r.within(signalPatience, func() error {
		r.sink.setExit(&store.Exit{Signal: signalNames[sig]})
		return nil
	})
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Signal(sig)
	}
	if err != nil {
		r.sink.report(err)
	}
	if sys.Sleep(ctx, signalSurvival) == nil {
		r.sink.setExit(nil)
		r.sink.report(fmt.Errorf("the program handles %s itself, and has got it twice; take it out of FatalSignals", signalNames[sig]))
	}
}
