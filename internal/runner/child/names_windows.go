package child

import "syscall"

// SignalName returns a signal's description. No process here ends by one.
func SignalName(s syscall.Signal) string { return s.String() }
