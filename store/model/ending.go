package model

import "time"

// An Ending says why a session's process ended.
type Ending struct {
	Cause Cause  `json:"cause"`
	Title string `json:"title"` // one line, for people
	// Function is the program's own function in which it crashed or hung, if that is known.
	Function string `json:"function,omitempty"`
	// LastWords is the line of its log that may explain an exit.
	LastWords string `json:"last_words,omitempty"`
	// Signature is the same for crashes that have the same cause. It is empty if the process
	// succeeded or was asked to stop.
	Signature string `json:"signature,omitempty"`
}

// IsCrash reports whether there is an ending, and it is not known to be a clean one.
func (e *Ending) IsCrash() bool { return e != nil && e.Signature != "" }

// A Cause is a sort of ending. Its text is stored.
type Cause string

// The causes.
const (
	CausePanic   Cause = "panic"
	CauseFatal   Cause = "fatal_error" // of Go's runtime
	CauseSignal  Cause = "signal"
	CauseExit    Cause = "exit"
	CauseOOM     Cause = "oom"  // a known or likely kill for lack of memory
	CauseHang    Cause = "hang" // it was killed while requests waited for locks
	CauseUnknown Cause = "unknown"
)

// A SessionEnding is the ending of one session, or that of several whose summaries have been merged.
// Those have the same name, version and signature.
type SessionEnding struct {
	Ending
	Session SessionID // if Merged, the one under which they are listed
	Name    string
	Labels  map[string]string

	Merged      bool
	Count       int
	First, Last time.Time // when the first and the last of them ended
}
