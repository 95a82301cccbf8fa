package crashreport

import (
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/internal/owncode"
	"github.com/profstore/profstore/store/model"
)

// A Frame is a call in a Stack.
type Frame = ending.Frame

// A Stack has its innermost call first.
type Stack []Frame

// StackOf converts a stored stack.
func StackOf(s *model.Stack) Stack {
	stack := Stack{}
	for ; s != nil; s = s.Caller {
		for _, line := range s.Frame.Lines {
			stack = append(stack, Frame{Function: line.Function, File: line.File, Line: int(line.Line)})
		}
	}
	return stack
}

func isOwn(f Frame) bool { return !owncode.IsLibrary(f.Function, f.File) && !isNativeLibrary(f) }

// isVisible reports whether a frame is one that the program's author knows: not the runtime's or the recorder's.
func isVisible(f Frame) bool {
	return !owncode.IsRuntime(f.Function) && !owncode.IsRecorder(f.Function, f.File)
}

// isWrapper knows the functions that the compiler makes for a go or defer statement. Only some stacks show them.
func isWrapper(f Frame) bool {
	return strings.Contains(f.Function, ".gowrap") || strings.Contains(f.Function, ".deferwrap")
}

// Site returns the innermost frame of the program's own, or nil.
func (s Stack) Site() *Frame {
	if i := slices.IndexFunc(s, isOwn); i >= 0 {
		return &s[i]
	}
	return nil
}

// Callee returns the library's function that the Site called, or "".
func (s Stack) Callee() string {
	if i := slices.IndexFunc(s, isOwn); i > 0 {
		return s[i-1].Function
	}
	return ""
}

// Root returns the outermost frame that is not the runtime's, or nil.
func (s Stack) Root() *Frame {
	for i, f := range slices.Backward(s) {
		if !owncode.IsRuntime(f.Function) && !strings.HasPrefix(f.Function, "sync.") && !isWrapper(f) {
			return &s[i]
		}
	}
	return nil
}

// isProgram reports whether a goroutine is one of the program's, and not the runtime's or the recorder's.
func (s Stack) isProgram() bool {
	root := s.Root()
	return root != nil && isVisible(*root)
}

func (s Stack) isHandler() bool {
	return slices.ContainsFunc(s, func(f Frame) bool {
		return strings.HasSuffix(f.Function, ".ServeHTTP") || strings.HasSuffix(f.Function, "/store/recorder.Do")
	})
}

// IsStuck reports whether a goroutine waits for a lock, or to send on a channel. Other waits are as
// often those of a long poll or an idle worker.
func (s Stack) IsStuck() bool {
	return slices.ContainsFunc(s, func(f Frame) bool {
		switch f.Function {
		case "sync.(*Mutex).Lock", "sync.(*RWMutex).Lock", "sync.(*RWMutex).RLock", "runtime.chansend1":
			return true
		}
		return false
	})
}

// fromFirstPanic leaves out the deferred calls that panicked again, which lie above the first panic.
func (s Stack) fromFirstPanic() Stack {
	for i, f := range slices.Backward(s) {
		if f.Function == "panic" {
			return s[i:]
		}
	}
	return s
}

// crashSite returns the innermost function of the program's own, or else of the standard library.
func (s Stack) crashSite() string {
	s = s.fromFirstPanic()
	for _, wanted := range []func(Frame) bool{isOwn, isVisible} {
		if i := slices.IndexFunc(s, wanted); i >= 0 {
			return s[i].Function
		}
	}
	return ""
}

// A Recursion is a stretch of a stack in which a few functions call each other again and again.
type Recursion struct {
	From  int `json:"from"`  // the position of its first frame
	To    int `json:"to"`    // and of the one after its last
	Calls int `json:"calls"` // with those that the report leaves out
}

// findRecursion returns nil unless folding would make the stack much shorter.
func findRecursion(s Stack, elided int) *Recursion {
	const minFrames, minRepeats = 12, 3
	if len(s) < minFrames {
		return nil
	}
	counts := map[string]int{}
	for _, f := range s {
		counts[f.Function]++
	}
	r := &Recursion{From: len(s)}
	for i, f := range s {
		if counts[f.Function] >= minRepeats {
			r.From, r.To = min(r.From, i), i+1
		}
	}
	if r.To-r.From < minFrames || r.To-r.From < minRepeats*len(r.Cycle(s)) {
		return nil
	}
	r.Calls = r.To - r.From + elided
	return r
}

// Cycle returns a frame for each function of the recursion.
func (r *Recursion) Cycle(s Stack) (cycle Stack) {
	seen := map[string]bool{}
	for _, f := range s[r.From:r.To] {
		if !seen[f.Function] {
			seen[f.Function], cycle = true, append(cycle, f)
		}
	}
	return cycle
}

// ownFunctions returns those of the cycle, sorted.
func (r *Recursion) ownFunctions(s Stack) (names []string) {
	for _, f := range r.Cycle(s) {
		if isOwn(f) {
			names = append(names, f.Function)
		}
	}
	slices.Sort(names)
	return names
}
