package record

import (
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/store/model"
)

// A Resolver turns the IDs of a symbol table into plain values. Equal IDs give the
// same pointer, so results form a tree.
type Resolver struct {
	Table    *symbols.Table
	stacks   memo[symbols.StackID, model.Stack]
	frames   memo[symbols.FrameID, model.Frame]
	mappings memo[symbols.MappingID, model.Mapping]
	labels   map[symbols.LabelsID][]model.Label
}

// NewResolver returns a Resolver for a chunk's symbols.
func NewResolver(table *symbols.Table) *Resolver {
	return &Resolver{Table: table, labels: map[symbols.LabelsID][]model.Label{}}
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

// Text returns the string with an ID.
func (r *Resolver) Text(id symbols.StringID) string { return r.Table.Strings.At(id) }

// Stack returns the stack with an ID.
func (r *Resolver) Stack(id symbols.StackID) *model.Stack {
	s, fresh := r.stacks.get(id)
	if fresh {
		stored := r.Table.Stacks.At(id)
		s.Caller, s.Frame = r.Stack(stored.Caller), r.Frame(stored.Frame)
	}
	return s
}

// Frame returns the frame with an ID.
func (r *Resolver) Frame(id symbols.FrameID) *model.Frame {
	f, fresh := r.frames.get(id)
	if f == nil {
		return &model.Frame{}
	}
	if !fresh {
		return f
	}
	stored := r.Table.Frames.At(id)
	*f = model.Frame{Mapping: r.Mapping(stored.Mapping, 0), Address: stored.Address, Category: r.Text(stored.Category), Folded: stored.Folded}
	if f.Mapping != nil {
		f.Address += f.Mapping.Start
	}
	for id := stored.Innermost; id != 0; {
		line := r.Table.Lines.At(id)
		function := r.Table.Functions.At(line.Function)
		f.Lines = append(f.Lines, model.Line{
			Function: r.Text(function.Name), SystemName: r.Text(function.SystemName), File: r.Text(function.File),
			StartLine: function.StartLine, Line: line.Line, Column: line.Column,
		})
		id = line.InlinedInto
	}
	return f
}

// Mapping resolves a mapping. The first call for an ID says where it is loaded.
func (r *Resolver) Mapping(id symbols.MappingID, start uint64) *model.Mapping {
	m, fresh := r.mappings.get(id)
	if fresh {
		stored := r.Table.Mappings.At(id)
		*m = model.Mapping{File: r.Text(stored.File), BuildID: r.Text(stored.BuildID), Start: start, Limit: start + stored.Size, Offset: stored.Offset}
		for bit, set := range mappingFlags(m) {
			*set = stored.Flags&(1<<bit) != 0
		}
	}
	return m
}

// LabelSet returns the labels with an ID.
func (r *Resolver) LabelSet(id symbols.LabelsID) []model.Label {
	labels, known := r.labels[id]
	if known || id == 0 {
		return labels
	}
	for rest := id; rest != 0; {
		stored := r.Table.Labels.At(rest)
		l := model.Label{Key: r.Text(stored.Key), Value: r.Text(stored.Text)}
		if stored.Numeric {
			l = model.Label{Key: l.Key, Numeric: true, Number: stored.Number, Unit: l.Value}
		}
		labels, rest = append(labels, l), stored.Rest
	}
	slices.Reverse(labels)
	labels = slices.Clip(labels)
	r.labels[id] = labels
	return labels
}
