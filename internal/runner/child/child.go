// Package child runs a program as if nothing stood between it and its caller, and watches it.
// It knows nothing of stores.
package child

import (
	"errors"
	"io"
	"io/fs"
	"os/exec"
	"syscall"
	"time"

	"github.com/profstore/profstore/internal/native/unwind"
)

// Options describe a run. Every function must be set, and none may block for long.
type Options struct {
	Command []string
	// Trace watches for fatal signals with ptrace, which a debugger then cannot use.
	Trace bool
	// Stderr gets a copy of the child's standard error, unless that is a terminal.
	Stderr io.Writer

	// Starting is called on the thread that then starts the child, and Started after that.
	Starting func()
	Started  func(pid int)
	// Exited is called while the dead child is still in /proc.
	Exited func()
	// Warn says what cannot be watched.
	Warn func(string)
}

// A Fault is a signal that dumps core, as one thread got it.
type Fault struct {
	Time       time.Time
	TID        int
	ThreadName string
	Signal     syscall.Signal
	// Code is the siginfo's. If it is positive, the processor raised the signal for Address.
	// Otherwise Sender sent it.
	Code    int
	Address uint64
	Sender  int
	// Thread has a copy of its stack, or no Memory where stacks cannot be unwound. Maps is what
	// /proc had under that name.
	Thread unwind.Thread
	Maps   string
	// Handled is the last fault of this thread that went to a handler, which may still be running.
	Handled *Fault
}

// PC returns the address of the instruction that was interrupted.
func (f *Fault) PC() uint64 { return f.Thread.Registers[unwind.PC] }

// A Status is how the child ended.
type Status struct {
	Code       int            // if there is no Signal
	Signal     syscall.Signal // or 0
	CoreDumped bool
	Fault      *Fault // the Signal, if it was traced

	// These include the descendants that it waited for.
	UserTime, SystemTime time.Duration
	PeakRSS              int64 // or 0 if it is unknown
}

// A StartError says why the program could not be started.
type StartError struct {
	Program string
	Err     error
}

func (e *StartError) Error() string { return "cannot run " + e.Program + ": " + e.Err.Error() }

// Status returns what a shell exits with for the same failure.
func (e *StartError) Status() Status {
	if errors.Is(e.Err, exec.ErrNotFound) || errors.Is(e.Err, fs.ErrNotExist) {
		return Status{Code: 127}
	}
	return Status{Code: 126}
}

func lookPath(program string) (string, *StartError) {
	path, err := exec.LookPath(program)
	if err == nil || errors.Is(err, exec.ErrDot) { // the user has put "." in PATH
		return path, nil
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return "", &StartError{program, err}
}
