// Package ending says how a program ended, as its parent saw it.
//
// It is stored as the first line of the session's crash report. What the Go runtime printed, if
// anything, follows.
package ending

import (
	"encoding/json"
	"fmt"
	"strings"
)

// prefix starts the line. It is stored, and frozen, like the names of the fields.
const prefix = "profstore run: "

// An Ending has a Code or a Signal.
type Ending struct {
	Code       *int   `json:"code,omitempty"`
	Signal     string `json:"signal,omitempty"` // such as "SIGSEGV"
	CoreDumped bool   `json:"core_dumped,omitempty"`
	OOM        OOM    `json:"oom,omitempty"`
	Fault      *Fault `json:"fault,omitempty"`

	Stderr []string `json:"stderr,omitempty"` // its last lines

	UserTime   int64 `json:"user_ns"`
	SystemTime int64 `json:"system_ns"`
	PeakRSS    int64 `json:"peak_rss,omitempty"`
}

// OOM says how sure it is that a SIGKILL came from the kernel's out-of-memory killer.
type OOM string

// The degrees.
const (
	OOMKnown  OOM = "known"  // its cgroup counted an OOM kill as it died
	OOMLikely OOM = "likely" // the machine counted one, or its memory was close to the limit
)

// A Fault is where a thread was when it got a signal that dumps core.
type Fault struct {
	// Signal differs from the Ending's if a handler of this one went on to abort.
	Signal  string  `json:"signal"`
	Reason  string  `json:"reason,omitempty"`  // such as "address not mapped"
	Address string  `json:"address,omitempty"` // in hexadecimal, since JSON's numbers are too short
	Sender  int     `json:"sender,omitempty"`  // the process that sent it, if that was another
	Thread  string  `json:"thread"`
	TID     int     `json:"tid"`
	Stack   []Frame `json:"stack,omitempty"` // innermost first
}

// A Frame is a function on a stack.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Binary   string `json:"binary,omitempty"`
	BuildID  string `json:"build_id,omitempty"`
}

// Report returns a crash report of the ending and the runtime's text.
func (e *Ending) Report(runtimeText string) string {
	line, _ := json.Marshal(e) // it has only plain fields
	return prefix + string(line) + "\n" + runtimeText
}

// Split is the reverse of Report. Any other report has no Ending, and is returned whole.
func Split(report string) (e *Ending, runtimeText string) {
	line, rest, _ := strings.Cut(report, "\n")
	if fields, ok := strings.CutPrefix(line, prefix); ok && json.Unmarshal([]byte(fields), &e) == nil && e != nil && (e.Code != nil || e.Signal != "") {
		return e, rest
	}
	return nil, report
}

// Clean reports whether the program succeeded or was asked to stop. These are systemd's rules.
func (e *Ending) Clean() bool {
	switch e.Signal {
	case "SIGHUP", "SIGINT", "SIGTERM", "SIGPIPE":
		return true
	}
	return e.Code != nil && *e.Code == 0
}

// String completes a sentence that starts with "It".
func (e *Ending) String() string {
	switch {
	case e.Code != nil:
		return fmt.Sprintf("exited with code %d", *e.Code)
	case e.OOM == OOMKnown:
		return "was killed by " + e.Signal + " for lack of memory"
	case e.CoreDumped:
		return "was killed by " + e.Signal + " (core dumped)"
	}
	return "was killed by " + e.Signal
}

// String returns a line such as "SIGSEGV: address not mapped at 0x10".
func (f *Fault) String() string {
	text := f.Signal
	if f.Reason != "" {
		text += ": " + f.Reason
	}
	if f.Address != "" {
		text += " at " + f.Address
	}
	if f.Sender != 0 {
		text += fmt.Sprintf(": sent by process %d", f.Sender)
	}
	return text
}
