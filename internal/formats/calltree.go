package formats

import (
	"fmt"

	"github.com/profstore/profstore/store"
)

// Limits on a file of text, in which a few bytes can stand for much memory.
const (
	MaxDepth  = 1 << 16 // frames in a stack, as in the store
	maxFrames = 1 << 20
	maxCalls  = 1 << 22
)

// TooMany returns the error for a file that is past a limit.
func TooMany(what string, limit int) error {
	return fmt.Errorf("%w: more than the limit of %d %s", store.ErrTooLarge, limit, what)
}

// A CallTree makes the stacks of a text share their frames and callers. The zero value is empty.
type CallTree struct {
	frames map[string]*store.Frame
	lines  int // in those frames
	calls  map[store.Stack]*store.Stack
	last   []*store.Stack // the calls of the previous stack, which the next mostly starts with
}

// Frame returns the frame that text stands for. parse is called once for each text, and may
// return nil.
func (t *CallTree) Frame(text []byte, parse func(string) *store.Frame) (*store.Frame, error) {
	if f, ok := t.frames[string(text)]; ok {
		return f, nil
	}
	if t.frames == nil {
		t.frames = map[string]*store.Frame{}
	}
	key := string(text)
	f := parse(key)
	if t.lines++; f != nil && len(f.Lines) > 1 {
		t.lines += len(f.Lines) - 1
	}
	if t.lines > maxFrames {
		return nil, TooMany("different frames", maxFrames)
	}
	t.frames[key] = f
	return f, nil
}

// Stack returns the one stack that has these frames.
func (t *CallTree) Stack(rootFirst []*store.Frame) (s *store.Stack, err error) {
	if t.calls == nil {
		t.calls = map[store.Stack]*store.Stack{}
	}
	for depth, f := range rootFirst {
		if depth < len(t.last) && t.last[depth].Frame == f {
			s = t.last[depth]
			continue
		}
		call := store.Stack{Frame: f, Caller: s}
		if s = t.calls[call]; s == nil {
			if len(t.calls) == maxCalls {
				return nil, TooMany("different call paths", maxCalls)
			}
			s = new(call)
			t.calls[call] = s
		}
		t.last = append(t.last[:depth], s)
	}
	return s, nil
}
