package child

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// ignoredAtStart are the signals that nohup or a shell's & has turned off. Asking for one forgets that.
var ignoredAtStart = slices.DeleteFunc([]os.Signal{unix.SIGHUP, unix.SIGINT}, func(s os.Signal) bool { return !signal.Ignored(s) })

// forwarded returns the signals that are meant for the child: all that can be caught, except those
// that this process and its runtime cause themselves.
func forwarded() (signals []os.Signal) {
	const lastSignal = 64
	own := []syscall.Signal{unix.SIGKILL, unix.SIGSTOP, unix.SIGCHLD, unix.SIGPIPE, unix.SIGURG, unix.SIGPROF, unix.SIGXCPU, unix.SIGXFSZ, 32, 33}
	for s := syscall.Signal(1); s <= lastSignal; s++ {
		if !slices.Contains(own, s) {
			signals = append(signals, s)
		}
	}
	return signals
}

func isJobControl(s os.Signal) bool {
	return s == unix.SIGTSTP || s == unix.SIGTTIN || s == unix.SIGTTOU
}

// A forwarder passes this process's signals on to the child, and stops when the child does.
type forwarder struct {
	signals   chan os.Signal
	relay     *relay
	caughtUp  chan struct{} // receives when a nil has come through signals
	impatient chan struct{} // receives when a signal comes after the child's end

	mu          sync.Mutex
	ended       bool
	askedToStop bool // this process has had a job control signal
	continues   int  // how often it has had SIGCONT
}

func newForwarder(r *relay) *forwarder {
	f := &forwarder{signals: make(chan os.Signal, 64), relay: r, caughtUp: make(chan struct{}), impatient: make(chan struct{}, 1)}
	signal.Notify(f.signals, forwarded()...)
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE, unix.SIGXCPU, unix.SIGXFSZ) // a warning to a closed pipe must not end us
	for _, s := range ignoredAtStart {
		signal.Ignore(s) // for the child to inherit
	}
	// systemd starts a service with SIGPIPE ignored, and the Go runtime has wiped out the trace of that.
	if namesThisProcess("SYSTEMD_EXEC_PID") {
		signal.Ignore(unix.SIGPIPE)
	}
	return f
}

func (f *forwarder) forwardTo(pid int) {
	signal.Notify(f.signals, forwarded()...)
	go func() {
		for s := range f.signals {
			if s == nil {
				f.caughtUp <- struct{}{}
			} else {
				f.forward(pid, s.(syscall.Signal))
			}
		}
	}()
}

// forward drops a signal that went to the whole group, as those from a terminal and from systemd
// do. The child has had it, and many programs take a second as "quit at once".
func (f *forwarder) forward(pid int, s syscall.Signal) {
	if isJobControl(s) || s == unix.SIGCONT {
		f.mu.Lock()
		if f.askedToStop = s != unix.SIGCONT; !f.askedToStop {
			f.continues++
		}
		f.mu.Unlock()
	}
	group, _ := unix.Getpgid(pid)
	hadIt := f.relay.alsoGot(s) && group == unix.Getpgrp()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		select {
		case f.impatient <- struct{}{}:
		default:
		}
	} else if !hadIt {
		_ = unix.Kill(pid, s) // it is not reaped, so the ID is still its own
	}
}

func (f *forwarder) childEnded() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
}

// childStopped stops this process too, for the shell to see. After a plain SIGSTOP it does not,
// since whoever sent that will continue only the child.
func (f *forwarder) childStopped(by syscall.Signal) {
	_, before := f.jobControl()
	// A stop that was passed on only after we are continued would stop the child again.
	awaitDelivery()
	f.signals <- nil
	<-f.caughtUp
	if asked, after := f.jobControl(); asked || isJobControl(by) && after == before {
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGSTOP) // it returns once we are continued
	}
}

func (f *forwarder) jobControl() (askedToStop bool, continues int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.askedToStop, f.continues
}

// awaitDelivery returns once the signals that the runtime has caught are in their channels.
func awaitDelivery() {
	c := make(chan os.Signal, 1)
	signal.Notify(c, unix.SIGWINCH)
	signal.Stop(c) // which waits for that
}
