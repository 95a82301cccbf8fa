// Package crashreport reads what a dying process left, says why it ended, and gives crashes of one
// cause the same signature. docs/crashes.md has the rules.
package crashreport

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/internal/owncode"
	"github.com/profstore/profstore/store/model"
)

// A Crash is what a session's crash report says.
type Crash struct {
	Cause   model.Cause `json:"-"`
	Message string      `json:"message"` // empty for most fatal errors, whose first line the runtime leaves out
	// RaisedIn is the function of the runtime that gave up, and Function the innermost that is the
	// program's own.
	RaisedIn  string `json:"raised_in,omitempty"`
	Function  string `json:"function,omitempty"`
	Goroutine string `json:"goroutine,omitempty"`
	// UsuallyMeans is what RaisedIn gives up on, where that is known.
	UsuallyMeans string     `json:"usually_means,omitempty"`
	Stack        Stack      `json:"stack"`
	Recursion    *Recursion `json:"recursion,omitempty"`
	Text         string     `json:"text"`

	// Exit is how the process ended, if "profstore run" saw it. Thread is then the one that faulted.
	Exit   *ending.Ending `json:"exit,omitempty"`
	Thread string         `json:"thread,omitempty"`

	// Dump has the program's goroutines, if a signal from outside made the runtime print them all.
	Dump []Goroutine `json:"-"`

	isGo bool
}

// IsGo reports whether the Go runtime wrote the report, or part of it.
func (c *Crash) IsGo() bool { return c.isGo }

// TimeOf returns when a process died that was last seen at a time. A report's own time may be that of a
// file, which is coarse, and changes when a store is copied. "profstore run" may write records after the end.
func TimeOf(report model.CrashReport, lastSeen time.Time) time.Time {
	seen, _ := ending.Split(report.Text)
	if late := report.Time.Sub(lastSeen); report.Text != "" && (late > 0 || seen != nil) && late.Abs() < time.Minute {
		return report.Time
	}
	return lastSeen
}

// What the runtime gives up on.
const (
	stackOverflow = "a stack overflow"
	outOfMemory   = "running out of memory"
)

// raisedFor says what a function of the runtime gives up on, where that is one thing as a rule.
var raisedFor = map[string]string{
	"runtime.newstack": stackOverflow, "runtime.sysMapOS": outOfMemory, "runtime.(*mcache).allocLarge": outOfMemory,
	"runtime.checkdead": "a deadlock", "internal/runtime/maps.fatal": "concurrent use of a map",
	"internal/sync.(*Mutex).unlockSlow": unlockedTwice, "sync.fatal": unlockedTwice, "internal/sync.fatal": unlockedTwice,
	"runtime.sigpanic": "a fault at a wild address",
}

const unlockedTwice = "unlocking an unlocked mutex"

// Parse reads a report of the Go runtime, of "profstore run", or of both. The runtime knows more about
// its own crash.
func Parse(report string) *Crash {
	exit, text := ending.Split(report)
	c := parseGo(text)
	if c.Exit = exit; exit != nil {
		c.addExit()
	}
	if c.Recursion != nil && c.Function != "" && c.isOverflow() {
		// Which call of the cycle met the end of the stack is chance.
		if own := c.Recursion.ownFunctions(c.Stack); len(own) > 0 {
			c.Function = own[0]
		}
	}
	return c
}

func (c *Crash) isOverflow() bool {
	return c.UsuallyMeans == stackOverflow || c.Thread != "" && c.Recursion != nil && c.Recursion.Calls >= minNativeOverflow
}

func parseGo(text string) *Crash {
	message, rest := cutMessage(text)
	c := &Crash{Cause: model.CauseFatal, Message: strings.TrimSpace(message), Stack: Stack{}, Text: text}
	var raising Stack
	for g := range goroutinesIn(rest) {
		if raising == nil {
			raising = g.Stack
		}
		if g.ID != 0 { // which is a thread's own stack, and no part of the program
			c.show(g)
			break
		}
	}
	switch {
	case strings.HasPrefix(c.Message, "panic: "):
		c.Cause = model.CausePanic
	case signalIn(c.Message) != "":
		c.Cause = model.CauseSignal
	case raising == nil:
		c.Cause = model.CauseUnknown // not the runtime's words
	default:
		if i := slices.IndexFunc(raising, func(f Frame) bool { return !isThrow(f) }); i > 0 && owncode.IsRuntime(raising[i].Function) {
			c.RaisedIn = raising[i].Function
		} else if i > 0 {
			c.RaisedIn = raising[i-1].Function
		} else if i == 0 && raisedFor[raising[0].Function] != "" {
			c.RaisedIn = raising[0].Function
		}
		c.UsuallyMeans = raisedFor[c.RaisedIn]
	}
	c.isGo = c.Cause != model.CauseUnknown
	if c.Function = c.Stack.crashSite(); c.wasSentSignal() {
		c.readDump(rest)
	}
	return c
}

func (c *Crash) show(g Goroutine) {
	c.Goroutine, c.Stack, c.Recursion = g.String(), g.Stack, findRecursion(g.Stack, g.elided)
}

// signalIn returns the signal with which a message of the runtime starts, or "".
func signalIn(message string) string {
	name, _, found := strings.Cut(message, ": ")
	if !found || !strings.HasPrefix(name, "SIG") || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return ""
	}
	return name
}

// wasSentSignal reports whether another process asked for the report, as systemd's watchdog does with SIGABRT.
func (c *Crash) wasSentSignal() bool {
	signal := signalIn(c.Message)
	return signal == "SIGQUIT" || signal == "SIGABRT" && slices.Contains(strings.Fields(c.Message), "sigcode=0")
}

// readDump shows a goroutine that is stuck, in place of the one on which the signal happened to land.
func (c *Crash) readDump(text string) {
	c.Goroutine, c.Function, c.Stack, c.Recursion = "", "", Stack{}, nil
	for g := range goroutinesIn(text) {
		if g.Stack = slices.DeleteFunc(g.Stack, isWrapper); g.ID != 0 && g.Stack.isProgram() {
			c.Dump = append(c.Dump, g)
		}
	}
	slices.SortFunc(c.Dump, func(a, b Goroutine) int { return cmp.Compare(a.ID, b.ID) })
	for _, wanted := range []func(Stack) bool{func(s Stack) bool { return s.isHandler() && s.IsStuck() }, Stack.IsStuck, Stack.isHandler} {
		if i := slices.IndexFunc(c.Dump, func(g Goroutine) bool { return wanted(g.Stack) && g.Stack.Site() != nil }); i >= 0 {
			c.show(c.Dump[i])
			c.Function = c.Stack.Site().Function
			return
		}
	}
}

func isThrow(f Frame) bool {
	return owncode.IsRuntime(f.Function) && (strings.HasSuffix(f.Function, ".throw") || strings.HasSuffix(f.Function, ".fatal"))
}
