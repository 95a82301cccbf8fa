package summary

import (
	"iter"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/record"
)

// Stacks turns the stacks of one symbol table into paths, which know functions only by name.
type Stacks struct {
	resolver *record.Resolver
	names    *Names

	tree    *Values        // every path met so far, with no values
	ofStack []PathID       // by stack; 0 until it is met
	ofFrame [][]FunctionID // outermost first
	local   []PathID       // by path of the tree: its ID in the Values being made, or 0
}

// NewStacks returns Stacks for a table, which may still grow.
func (w *Workspace) NewStacks(table *symbols.Table) *Stacks {
	return &Stacks{resolver: record.NewResolver(table), names: w.Names, tree: NewValues()}
}

// Values adds up some stacks.
func (s *Stacks) Values(rows iter.Seq2[symbols.StackID, tally.Wide]) *Values {
	table := s.resolver.Table
	s.ofStack = grown(s.ofStack, table.Stacks.Len()+1)
	s.ofFrame = grown(s.ofFrame, table.Frames.Len()+1)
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
			s.local = grown(s.local, len(s.tree.Paths))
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

func grown[T any](items []T, n int) []T { return append(items, make([]T, max(n-len(items), 0))...) }

func (s *Stacks) path(id symbols.StackID) PathID {
	if id == 0 || s.ofStack[id] != 0 {
		return s.ofStack[id]
	}
	stack := s.resolver.Table.Stacks.At(id)
	if s.ofFrame[stack.Frame] == nil {
		for _, name := range slices.Backward(s.resolver.Frame(stack.Frame).Names()) {
			s.ofFrame[stack.Frame] = append(s.ofFrame[stack.Frame], s.names.Intern(name))
		}
	}
	path := s.path(stack.Caller)
	for _, f := range s.ofFrame[stack.Frame] {
		caller, isNew := path, false
		if path, isNew = s.tree.extend(caller, f); isNew && caller != 0 {
			s.names.calls[call{s.tree.Paths[caller].Function, f}] = true
		}
	}
	s.ofStack[id] = path
	return path
}
