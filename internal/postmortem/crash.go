package postmortem

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/profstore/profstore/internal/ending"
)

// A Cause is how a session ended, as far as the store can tell.
type Cause string

// The causes.
const (
	Running Cause = "running"
	Closed  Cause = "closed"
	Panic   Cause = "panic"
	Fatal   Cause = "fatal_error"
	Signal  Cause = "signal"
	Exit    Cause = "exit"
	Unknown Cause = "unknown" // it left no report
)

// A Crash is what a session's crash report says.
type Crash struct {
	Cause   Cause  `json:"-"`
	Message string `json:"message"` // empty for most fatal errors, whose first line the runtime leaves out
	// RaisedIn is the function of the runtime that gave up, and Function the innermost that is the
	// program's own.
	RaisedIn  string `json:"raised_in,omitempty"`
	Function  string `json:"function,omitempty"`
	Goroutine string `json:"goroutine,omitempty"`
	// UsuallyMeans is what RaisedIn gives up on, where that is known.
	UsuallyMeans string  `json:"usually_means,omitempty"`
	Stack        []Frame `json:"stack"` // innermost first
	Text         string  `json:"text"`

	// Exit is how the process ended, if "profstore run" saw it. Thread is then the one that faulted.
	Exit   *ending.Ending `json:"exit,omitempty"`
	Thread string         `json:"thread,omitempty"`
}

// A Frame is a call in a crash report.
type Frame = ending.Frame

var (
	stackHeading = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(?:runtime stack|goroutine (\d+) .*\[(.*)\]):\r?$`)
	})
	stackFrame = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(\S.*)\([^()]*\)\r?\n\t(.*):(\d+)`) })
	signalLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^SIG[A-Z]+: `) })
)

// raisedFor says what a function of the runtime gives up on, where that is one thing as a rule.
var raisedFor = map[string]string{
	"runtime.newstack": "a stack overflow", "runtime.sysMapOS": "running out of memory", "runtime.(*mcache).allocLarge": "running out of memory",
	"runtime.checkdead": "a deadlock", "internal/runtime/maps.fatal": "concurrent use of a map",
	"internal/sync.(*Mutex).unlockSlow": "unlocking an unlocked mutex",
}

func parseGoCrash(text string) *Crash {
	c := &Crash{Cause: Fatal, Message: strings.TrimSpace(text), Stack: []Frame{}, Text: text}
	var raising []Frame
	for rest, first := text, true; c.Goroutine == ""; first = false {
		heading := stackHeading().FindStringSubmatchIndex(rest)
		if heading == nil {
			break
		}
		if first {
			c.Message = strings.TrimSpace(rest[:heading[0]])
		}
		body, _, _ := strings.Cut(rest[heading[1]:], "\n\n")
		frames := parseFrames(body)
		if raising == nil {
			raising = frames
		}
		// Goroutine 0 is a thread's own stack, and no part of the program.
		if heading[2] >= 0 && rest[heading[2]:heading[3]] != "0" {
			c.Goroutine, c.Stack = "goroutine "+rest[heading[2]:heading[3]]+" ["+rest[heading[4]:heading[5]]+"]", frames
		}
		rest = rest[heading[1]:]
	}
	switch {
	case strings.HasPrefix(c.Message, "panic: "):
		c.Cause = Panic
	case signalLine().MatchString(c.Message):
		c.Cause = Signal
	case c.Goroutine == "" && raising == nil:
		c.Cause = Unknown // not the runtime's words
	default:
		if i := slices.IndexFunc(raising, func(f Frame) bool { return !isThrow(f) }); i > 0 && isRuntime(raising[i].Function) {
			c.RaisedIn = raising[i].Function
		} else if i > 0 {
			c.RaisedIn = raising[i-1].Function
		}
		c.UsuallyMeans = raisedFor[c.RaisedIn]
	}
	if c.Cause != Signal || !strings.HasPrefix(c.Message, "SIGQUIT") { // which lands on any goroutine
		c.Function = crashSite(c.Stack)
	}
	return c
}

func parseFrames(body string) []Frame {
	frames := []Frame{}
	for _, m := range stackFrame().FindAllStringSubmatch(body, -1) {
		line, _ := strconv.Atoi(m[3])
		frames = append(frames, Frame{Function: m[1], File: m[2], Line: line})
	}
	return frames
}

// crashSite returns the innermost function outside the standard library and the recorder. Deferred calls
// that panicked again lie above the first panic, and are passed over.
func crashSite(stack []Frame) string {
	for i, f := range slices.Backward(stack) {
		if f.Function == "panic" {
			stack = stack[i:]
			break
		}
	}
	isOwn := func(f Frame) bool { return !isLibrary(f.Function, f.File) }
	isStandard := func(f Frame) bool { return !isRuntime(f.Function) && !isRecorder(f.Function, f.File) }
	for _, wanted := range []func(Frame) bool{isOwn, isStandard} {
		if i := slices.IndexFunc(stack, wanted); i >= 0 {
			return stack[i].Function
		}
	}
	return ""
}

func isThrow(f Frame) bool {
	return isRuntime(f.Function) && (strings.HasSuffix(f.Function, ".throw") || strings.HasSuffix(f.Function, ".fatal"))
}
