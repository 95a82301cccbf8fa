package pathsum

import (
	"iter"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/record"
)

// Stacks turns the stacks of one symbol table into paths, which know functions only by name.
type Stacks struct {
	Resolver *record.Resolver
	names    *Names

	tree    *Values        // every path met so far, with no values
	ofStack []PathID       // by stack; 0 until it is met
	ofFrame [][]FunctionID // outermost first
	local   []PathID       // by path of the tree: its ID in the Values being made, or 0
}

// NewStacks returns Stacks for a table, which may still grow. They add its functions to names.
func NewStacks(table *symbols.Table, names *Names) *Stacks {
	return &Stacks{Resolver: record.NewResolver(table), names: names, tree: NewValues()}
}

// Values adds up some stacks.
func (s *Stacks) Values(rows iter.Seq2[symbols.StackID, tally.Wide]) *Values {
	table := s.Resolver.Table
	s.ofStack = Grown(s.ofStack, table.Stacks.Len()+1)
	s.ofFrame = Grown(s.ofFrame, table.Frames.Len()+1)
	v := NewValues()
	var met []PathID
	var localID func(PathID) PathID
	localID = func(id PathID) PathID {
		if id != 0 && s.local[id] == 0 {
			step := s.tree.Paths[id].pathStep
			step.Caller = localID(step.Caller)
			s.local[id], v.Paths, met = PathID(len(v.Paths)), append(v.Paths, Path{pathStep: step}), append(met, id)
		}
		return s.local[id]
	}
	for stack, value := range rows {
		if value != (tally.Wide{}) {
			id := s.path(stack)
			s.local = Grown(s.local, len(s.tree.Paths))
			id = localID(id)
			v.Paths[id].Self.Add(value)
		}
	}
	for _, id := range met {
		s.local[id] = 0
	}
	v.deriveFunctions(len(s.names.list))
	return v
}

func (s *Stacks) path(id symbols.StackID) PathID {
	if id == 0 || s.ofStack[id] != 0 {
		return s.ofStack[id]
	}
	stack := s.Resolver.Table.Stacks.At(id)
	if s.ofFrame[stack.Frame] == nil {
		for _, name := range slices.Backward(s.Resolver.Frame(stack.Frame).Names()) {
			s.ofFrame[stack.Frame] = append(s.ofFrame[stack.Frame], s.names.Intern(name))
		}
	}
	path := s.path(stack.Caller)
	for _, f := range s.ofFrame[stack.Frame] {
		caller, isNew := path, false
		if path, isNew = s.tree.Extend(caller, f); isNew && caller != 0 {
			s.names.AddCall(s.tree.Paths[caller].Function, f)
		}
	}
	s.ofStack[id] = path
	return path
}

// Grown returns items with at least n elements, of which the new ones are zero.
func Grown[T any](items []T, n int) []T { return append(items, make([]T, max(n-len(items), 0))...) }
