package formats

import (
	"bytes"
	"cmp"

	"github.com/profstore/profstore/store"
)

// A FrameID is the position of a frame in a reader's list of them.
type FrameID uint32

// A Path is a stack in a CallTree. 0 is the empty one.
type Path uint32

// A CallTree makes stacks share their callers. It holds no pointers while it grows, which spares
// the garbage collector, and makes it cheap to find that a file is past the limit.
type CallTree struct {
	Budget Budget

	paid  int // the calls that Budget has been asked for
	calls []call
	later map[edge]Path // the callees after each call's first
	limit int
}

type edge struct {
	caller Path
	frame  FrameID
}

// Most calls have one callee, which is then found without hashing.
type call struct {
	edge
	firstFrame  FrameID
	firstCallee Path
}

// NewCallTree returns a tree that takes up to limit paths. stacks, if known, is how many will be added.
func NewCallTree(limit, stacks int) *CallTree {
	const room = 1 << 16
	return &CallTree{calls: make([]call, 1, min(8*stacks, room)+1), later: make(map[edge]Path, min(stacks, room)), limit: limit}
}

// Add returns the one path that has these frames.
func (t *CallTree) Add(rootFirst []FrameID) (at Path, err error) {
	if err := CheckDepth(len(rootFirst)); err != nil {
		return 0, err
	}
	for _, frame := range rootFirst {
		if c := &t.calls[at]; c.firstFrame == frame && c.firstCallee != 0 { // spares most frames the call
			at = c.firstCallee
		} else {
			at = t.Call(at, frame)
		}
	}
	return at, t.Check()
}

// Call returns the path that is one frame longer than another.
func (t *CallTree) Call(from Path, frame FrameID) (to Path) {
	caller, e, fresh := &t.calls[from], edge{from, frame}, Path(len(t.calls))
	switch {
	case caller.firstCallee == 0:
		caller.firstFrame, caller.firstCallee = frame, fresh
	case caller.firstFrame == frame:
		return caller.firstCallee
	default:
		if to = t.later[e]; to != 0 {
			return to
		}
		t.later[e] = fresh
	}
	t.calls = append(t.calls, call{edge: e})
	return fresh
}

// Last is the reverse of Call.
func (t *CallTree) Last(p Path) (from Path, frame FrameID) {
	return t.calls[p].caller, t.calls[p].frame
}

// Check returns an error if the tree is past its limit.
func (t *CallTree) Check() error {
	fresh := len(t.calls) - t.paid
	t.paid += fresh
	return cmp.Or(Within(len(t.calls)-1, t.limit, "different call paths"), t.Budget.ask(fresh, pathBytes))
}

// Stacks returns the stack of each path, once all have been added.
func (t *CallTree) Stacks(frames []store.Frame) Stacks {
	stacks := make(Stacks, len(t.calls))
	for i, c := range t.calls[1:] {
		stacks[i+1] = store.Stack{Frame: &frames[c.frame], Caller: stacks.Of(c.caller)}
	}
	return stacks
}

// Stacks are those of a CallTree.
type Stacks []store.Stack

// Of returns the stack of a path.
func (s Stacks) Of(p Path) *store.Stack {
	if p == 0 {
		return nil
	}
	return &s[p]
}

// FrameTexts numbers the frames of a text, so that each is parsed once, and none in a file that
// is past the limit.
type FrameTexts struct {
	Inlining string // what stands between the functions of one frame
	Budget   Budget

	ids       map[string]FrameID
	texts     []string
	functions int
}

// ID returns the number of the frame that text stands for.
func (f *FrameTexts) ID(text []byte) (FrameID, error) {
	if id, known := f.ids[string(text)]; known {
		return id, nil
	}
	if f.ids == nil {
		f.ids = map[string]FrameID{}
	}
	id, key := FrameID(len(f.texts)), string(text)
	f.ids[key], f.texts = id, append(f.texts, key)
	functions := 1 + bytes.Count(text, []byte(f.Inlining))
	f.functions += functions
	return id, cmp.Or(Within(f.functions, MaxFrames, "different frames"), f.Budget.Entries(2*functions)) // a frame, and its name
}

// Parse returns the frames, in the order of their IDs.
func (f *FrameTexts) Parse(parse func(text string) store.Frame) []store.Frame {
	frames := make([]store.Frame, len(f.texts))
	for i, text := range f.texts {
		frames[i] = parse(text)
	}
	return frames
}
