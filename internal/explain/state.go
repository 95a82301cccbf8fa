package explain

import (
	"slices"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/profstore/profstore/internal/owncode"
)

// A State is how a part of an interval was spent.
type State string

// The states.
const (
	Running  State = "running"
	Runnable State = "runnable"
	Lock     State = "lock"
	Channel  State = "channel"
	Network  State = "network"
	Syscall  State = "syscall"
	Sleep    State = "sleep"
	GC       State = "gc"
	Unknown  State = "unknown"
)

// An activity is a State, and the words for it.
type activity struct {
	state State
	doing string
}

var (
	running  = activity{Running, "running"}
	runnable = activity{Runnable, "waiting for a CPU"}
	mutex    = activity{Lock, "waiting for a mutex"}
	channel  = activity{Channel, "waiting on a channel"}
	network  = activity{Network, "waiting for the network"}
	sleeping = activity{Sleep, "sleeping"}
	gc       = activity{GC, "held up by the garbage collector"}
	untraced = activity{Unknown, "not traced"}
)

// waits names a wait by the functions that it was in. Clients of HTTP and gRPC wait on a channel,
// while another goroutine reads the connection for them.
var waits = []struct {
	activity
	prefixes []string
}{
	{mutex, []string{"sync.(*Mutex).", "sync.(*RWMutex).", "internal/sync.(*Mutex)."}},
	{network, []string{
		"net/http.(*persistConn).roundTrip", "net/http.(*Transport).getConn", "net/http.(*http2ClientConn).roundTrip", "net/http.(*http2pipe).Read",
		"net/http/internal/http2.(*ClientConn).roundTrip", "net/http/internal/http2.(*pipe).Read",
		"golang.org/x/net/http2.(*ClientConn).roundTrip", "golang.org/x/net/http2.(*pipe).Read",
		"google.golang.org/grpc/internal/transport.", "net.", "internal/poll.(*pollDesc).",
	}},
	{activity{Lock, "waiting for a WaitGroup"}, []string{"sync.(*WaitGroup)."}},
	{activity{Lock, "waiting for a condition"}, []string{"sync.(*Cond)."}},
	{activity{Channel, "waiting for a database connection"}, []string{"database/sql.(*DB).conn"}},
	{channel, []string{"runtime.chan", "runtime.selectgo"}},
	{sleeping, []string{"time.Sleep"}},
}

// reasons are the runtime's own words for a wait. One that began before the trace has none.
var reasons = map[string]activity{
	"sync": {Lock, "waiting for a lock"}, "sync.(*Cond).Wait": {Lock, "waiting for a condition"},
	"chan send": channel, "chan receive": channel, "select": channel, "forever": {Channel, "blocked for good"},
	"network": network, "sleep": sleeping, "preempted": runnable,
	"GC mark assist wait for work": gc, "wait until GC ends": gc, "GC weak to strong wait": gc,
}

func (h *history) activityOf(s *step) activity {
	switch {
	case s.state == trace.GoUndetermined || s.state == trace.GoNotExist:
		return untraced
	case s.state == trace.GoRunnable:
		return runnable
	case s.state == trace.GoSyscall:
		return activity{Syscall, "in a system call"}
	case s.gc:
		return gc
	case s.state == trace.GoRunning:
		return running
	}
	stated, known := reasons[s.reason]
	if known && stated.state != Lock && stated.state != Channel {
		return stated
	}
	stack := h.functions(s.stack)
	inner := stack[max(len(stack)-6, 0):] // a library may call back into the program
	if own := lastIndex(inner, isProgram); own >= 0 && !strings.HasPrefix(inner[own], "google.golang.org/grpc") && !strings.HasPrefix(inner[own], "golang.org/x/net/") {
		inner = inner[own+1:]
	}
	for _, w := range waits {
		if slices.ContainsFunc(inner, func(name string) bool { return hasAnyPrefix(name, w.prefixes) }) {
			return w.activity
		}
	}
	if known {
		return stated
	}
	return activity{Unknown, "waiting"}
}

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func lastIndex(names []string, is func(string) bool) int {
	for i, name := range slices.Backward(names) {
		if is(name) {
			return i
		}
	}
	return -1
}

// isProgram reports whether a function is outside Go's standard library and the recorder. The
// runtime's assembly routines have no package.
func isProgram(name string) bool {
	return strings.Contains(name, ".") && !owncode.IsStandard(name) && !strings.Contains(name, "/store/recorder.") &&
		!strings.Contains(name, ".deferwrap") && !strings.Contains(name, ".gowrap")
}

// functionOf returns the innermost function of a stack that is the program's, or else its innermost.
func functionOf(stack []string) string {
	if i := lastIndex(stack, isProgram); i >= 0 {
		return stack[i]
	} else if len(stack) > 0 {
		return stack[len(stack)-1]
	}
	return ""
}
