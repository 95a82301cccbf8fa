package store

import (
	"slices"

	"github.com/profstore/profstore/internal/symbols"
)

// A resolver turns the IDs of a symbol table into plain values. Equal IDs give the
// same pointer, so results form a tree.
type resolver struct {
	table    *symbols.Table
	stacks   memo[symbols.StackID, Stack]
	frames   memo[symbols.FrameID, Frame]
	mappings memo[symbols.MappingID, Mapping]
	labels   map[symbols.LabelsID][]Label
}

func newResolver(table *symbols.Table) *resolver {
	return &resolver{table: table, labels: map[symbols.LabelsID][]Label{}}
}

// A memo keeps one value for each ID, and allocates them in slabs.
type memo[ID ~uint32, T any] struct {
	byID []*T
	slab []T
}

// get returns the value for id, or nil for 0, and whether it is yet to be filled in.
func (m *memo[ID, T]) get(id ID) (value *T, fresh bool) {
	if int(id) >= len(m.byID) {
		m.byID = append(m.byID, make([]*T, 2*int(id)+1-len(m.byID))...)
	}
	if id == 0 || m.byID[id] != nil {
		return m.byID[id], false
	}
	if len(m.slab) == 0 {
		m.slab = make([]T, min(len(m.byID), 256))
	}
	m.byID[id], m.slab = &m.slab[0], m.slab[1:]
	return m.byID[id], true
}

func (r *resolver) text(id symbols.StringID) string { return r.table.Strings.At(id) }

func (r *resolver) stack(id symbols.StackID) *Stack {
	s, fresh := r.stacks.get(id)
	if fresh {
		stored := r.table.Stacks.At(id)
		s.Caller, s.Frame = r.stack(stored.Caller), r.frame(stored.Frame)
	}
	return s
}

func (r *resolver) frame(id symbols.FrameID) *Frame {
	f, fresh := r.frames.get(id)
	if f == nil {
		return &Frame{}
	}
	if !fresh {
		return f
	}
	stored := r.table.Frames.At(id)
	*f = Frame{Mapping: r.mapping(stored.Mapping, 0), Address: stored.Address, Category: r.text(stored.Category), Folded: stored.Folded}
	if f.Mapping != nil {
		f.Address += f.Mapping.Start
	}
	for id := stored.Innermost; id != 0; {
		line := r.table.Lines.At(id)
		function := r.table.Functions.At(line.Function)
		f.Lines = append(f.Lines, Line{
			Function: r.text(function.Name), SystemName: r.text(function.SystemName), File: r.text(function.File),
			StartLine: function.StartLine, Line: line.Line, Column: line.Column,
		})
		id = line.InlinedInto
	}
	return f
}

// mapping resolves a mapping. The first call for an ID says where it is loaded.
func (r *resolver) mapping(id symbols.MappingID, start uint64) *Mapping {
	m, fresh := r.mappings.get(id)
	if fresh {
		stored := r.table.Mappings.At(id)
		*m = Mapping{File: r.text(stored.File), BuildID: r.text(stored.BuildID), Start: start, Limit: start + stored.Size, Offset: stored.Offset}
		for bit, set := range m.flags() {
			*set = stored.Flags&(1<<bit) != 0
		}
	}
	return m
}

func (r *resolver) labelSet(id symbols.LabelsID) []Label {
	labels, known := r.labels[id]
	if known || id == 0 {
		return labels
	}
	for rest := id; rest != 0; {
		stored := r.table.Labels.At(rest)
		l := Label{Key: r.text(stored.Key), Value: r.text(stored.Text)}
		if stored.Numeric {
			l = Label{Key: l.Key, Numeric: true, Number: stored.Number, Unit: l.Value}
		}
		labels, rest = append(labels, l), stored.Rest
	}
	slices.Reverse(labels)
	labels = slices.Clip(labels)
	r.labels[id] = labels
	return labels
}
