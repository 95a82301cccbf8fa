// Package runner records any program from outside: how it ends, what it uses, and where its
// threads spend their time. Nothing that goes wrong here harms the program.
package runner

import (
	"fmt"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/native/symbolize"
	"github.com/profstore/profstore/internal/runner/child"
	"github.com/profstore/profstore/store"
)

// patience is how long a stalled recording may keep this process after the program's end.
const patience = 30 * time.Second

// Options describe a run.
type Options struct {
	Command []string

	StoreDir string
	Store    store.Options
	Name     string // of the session; the default is the program's
	Labels   map[string]string

	Frequency  int  // samples for each second of a thread's CPU time, or 0 for none
	FaultStack bool // use ptrace to take the stack at a fatal signal
	Symbols    symbolize.Options

	// Unusable is what is wrong with the settings, if anything. The program then runs unrecorded.
	Unusable error

	Warn func(string) // gets each text once
}

// Run runs and records a program, and returns how it ended. This process must then exit, since the
// session of a program that has crashed is left open, which is what marks it so.
func Run(opts Options) child.Status {
	var warned sync.Map
	warn := opts.Warn
	opts.Warn = func(text string) {
		if _, before := warned.LoadOrStore(text, true); !before {
			warn(text)
		}
	}
	if opts.Unusable != nil {
		opts.Frequency, opts.FaultStack = 0, false
	}
	r := newRecording(&opts)
	status, failure := child.Run(child.Options{
		Command: opts.Command, Trace: opts.FaultStack, Stderr: &r.stderr, Warn: opts.Warn,
		Starting: r.prepare, Started: r.start, Exited: r.usage.readLast,
	})
	if failure != nil {
		warn(failure.Error())
		return failure.Status()
	}
	r.ended <- end{status, time.Now()}
	select {
	case <-r.finished:
	case <-time.After(patience):
		warn(fmt.Sprintf("the recording has not answered for %v, and lacks its end", patience))
	}
	return status
}

// guard keeps a bug in the recording from ending this process, which the program's caller would
// take for the program's end.
func (r *recording) guard(task func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.opts.Warn(fmt.Sprintf("a part of the recording failed: %v", cause))
		}
	}()
	task()
}
