package model

import "strconv"

// An Exit is how a process said that it was about to end: by a signal, or else with a code.
type Exit struct {
	Code   int    `json:"code"`
	Signal string `json:"signal,omitempty"` // such as "SIGTERM"
}

// Clean reports whether the process succeeded or was asked to stop.
func (e Exit) Clean() bool {
	switch e.Signal {
	case "":
		return e.Code == 0
	case "SIGHUP", "SIGINT", "SIGTERM", "SIGPIPE":
		return true
	}
	return false
}

// String returns "exit 1", or the signal.
func (e Exit) String() string {
	if e.Signal != "" {
		return e.Signal
	}
	return "exit " + strconv.Itoa(e.Code)
}
