package callpath

import (
	"slices"

	"github.com/profstore/profstore/store"
)

// A Reader turns the store's stacks into paths.
type Reader struct {
	*Table
	Filter Filter
	stacks map[*store.Stack]readStack
	frames map[*store.Frame]readFrame
}

type readStack struct {
	path    ID
	matches matches
}

type readFrame struct {
	functions []FunctionID // outermost first
	matches   matches
}

// maxRemembered bounds the stacks, of chunks long since read, that a Reader keeps alive.
const maxRemembered = 1 << 19

// NewReader returns a Reader that adds to t.
func NewReader(t *Table, f Filter) *Reader {
	return &Reader{Table: t, Filter: f, stacks: map[*store.Stack]readStack{}, frames: map[*store.Frame]readFrame{}}
}

// Read returns a stack's path, and whether the filter keeps it.
func (r *Reader) Read(s *store.Stack) (ID, bool) {
	if len(r.stacks) > maxRemembered {
		clear(r.stacks)
		clear(r.frames)
	}
	read := r.read(s)
	return read.path, r.Filter.keeps(read.matches)
}

// Path is Read without the filter.
func (r *Reader) Path(s *store.Stack) ID {
	id, _ := r.Read(s)
	return id
}

func (r *Reader) read(s *store.Stack) readStack {
	read, known := r.stacks[s]
	if known || s == nil {
		return read
	}
	read = r.read(s.Caller)
	frame, known := r.frames[s.Frame]
	if !known {
		for _, name := range slices.Backward(s.Frame.Names()) {
			frame.functions = append(frame.functions, r.Function(name))
		}
		frame.matches = r.Filter.matchFrame(s.Frame)
		r.frames[s.Frame] = frame
	}
	for _, f := range frame.functions {
		read.path = r.Extend(read.path, f)
	}
	read.matches |= frame.matches
	r.stacks[s] = read
	return read
}
