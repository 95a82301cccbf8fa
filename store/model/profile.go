package model

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store/internal/units"
)

// A Kind says what a profile measures. Values of different kinds are never added.
type Kind string

// The common kinds. Any other name will do too.
const (
	CPU       Kind = "cpu"
	Wall      Kind = "wall"
	Heap      Kind = "heap"
	Mutex     Kind = "mutex"
	Block     Kind = "block"
	Goroutine Kind = "goroutine"
)

// A Mode says how the values of successive profiles combine.
type Mode uint8

// The numbers are stored, and frozen.
const (
	// Rate values cover their own profile's time, and add up.
	Rate Mode = 0
	// Cumulative values count from the start of the process. A query gives their
	// growth. The first profile counts in full, and so does one in which any value fell.
	Cumulative Mode = 1
	// Snapshot values are levels. A query adds them across sessions, and averages them
	// over time.
	Snapshot Mode = 2
)

func (m Mode) String() string {
	if m > Snapshot {
		return "Mode(" + strconv.Itoa(int(m)) + ")"
	}
	return [...]string{"rate", "cumulative", "snapshot"}[m]
}

// A ValueType describes one value of each sample.
type ValueType struct {
	Name string // such as "cpu" or "alloc_space"
	Unit string // such as "nanoseconds" or "bytes"
	Mode Mode
}

// String returns NAME/UNIT, as [Query.Type] takes it.
func (t ValueType) String() string { return t.Name + "/" + t.Unit }

// A Profile is a set of stacks with values. It holds all that a pprof file does.
type Profile struct {
	Kind     Kind
	Time     time.Time // when it began; a zero Time is written as now
	Duration time.Duration

	Types       []ValueType
	DefaultType string // the name of the type to show; the last one if empty
	Samples     []Sample

	// Baseline marks the first look at a process that was already running. Its
	// cumulative values add nothing, and later profiles grow from them.
	Baseline bool

	// Mappings lists the binaries, main program first. Those of frames may be left out.
	Mappings []*Mapping

	PeriodType ValueType // its Mode is not used
	Period     int64
	Comments   []string
	DocURL     string
	// DropFrames and KeepFrames are pprof's patterns for frames to hide. The store
	// keeps them for export, and does not apply them.
	DropFrames, KeepFrames string
}

// DefaultIndex returns the position in Types of the type to show.
func (p *Profile) DefaultIndex() int { return defaultIndex(p.Types, p.DefaultType) }

func defaultIndex(types []ValueType, name string) int {
	for i, t := range types {
		if t.Name == name && name != "" {
			return i
		}
	}
	return len(types) - 1
}

// A Sample is a stack with one value for each type. The store adds up the samples of
// a profile that have equal stacks and labels.
type Sample struct {
	Stack  *Stack // nil is the empty stack
	Values []int64
	Labels []Label
}

// A Label is a string or a number that describes a sample. Keys may repeat.
type Label struct {
	Key     string
	Value   string // of a string label
	Numeric bool
	Number  int64
	Unit    string // of the Number, if known
}

// Text returns the value as a [Matcher] sees it.
func (l Label) Text() string {
	if l.Numeric {
		return strconv.FormatInt(l.Number, 10)
	}
	return l.Value
}

// A Stack is its innermost frame on top of its caller's Stack. Stacks that share
// callers form a tree, which is cheaper to write than separate ones.
//
// The store remembers stacks, frames and mappings by their address, so none may be
// changed once it has been written.
type Stack struct {
	Frame  *Frame
	Caller *Stack // nil at the root
}

// NewStack returns the stack of the given frames, root first.
func NewStack(frames ...*Frame) (s *Stack) {
	for _, f := range frames {
		s = &Stack{Frame: f, Caller: s}
	}
	return s
}

// A Frame is one call. It has an address, lines, or both.
type Frame struct {
	Mapping *Mapping
	Address uint64
	// Lines has the innermost function first, then each one that it was inlined into.
	Lines    []Line
	Category string
	Folded   bool // the linker merged several functions at this address
}

// NewFrame returns a frame that has only a name.
func NewFrame(name string) *Frame { return &Frame{Lines: []Line{{Function: name}}} }

// Names returns the frame's functions, innermost first. A function with no name goes by
// its binary and offset, which are the same in every run.
func (f *Frame) Names() []string {
	names := make([]string, max(len(f.Lines), 1))
	for i := range names {
		if i < len(f.Lines) {
			names[i] = cmp.Or(f.Lines[i].Function, f.Lines[i].SystemName)
		}
		if names[i] == "" {
			names[i] = f.addressName()
		}
	}
	return names
}

func (f *Frame) addressName() string {
	switch m := f.Mapping; {
	case m != nil && m.File != "":
		return fmt.Sprintf("%s+%#x", sys.BaseName(m.File), f.Address-m.Start+m.Offset)
	case m != nil && f.Address != m.Start:
		return fmt.Sprintf("<unknown>+%#x", f.Address-m.Start+m.Offset)
	case m == nil && f.Address != 0:
		return fmt.Sprintf("%#x", f.Address)
	}
	return "<unknown>"
}

// A Line is a place in a function.
type Line struct {
	Function     string
	SystemName   string // the linker's name for the function
	File         string
	StartLine    int64 // of the function
	Line, Column int64
}

// A Mapping is a part of a binary, loaded at [Start, Limit).
type Mapping struct {
	File, BuildID        string
	Start, Limit, Offset uint64

	// What the frames in it have been resolved to.
	HasFunctions, HasFilenames, HasLineNumbers, HasInlineFrames bool
}

// Base returns the finest unit that t's converts to, such as "nanoseconds" or "bytes",
// and how many of those make one of t's.
func (t ValueType) Base() (unit string, factor int64) {
	u := units.Of(t.Unit)
	return u.Family, int64(u.Size)
}
