package record

import (
	"cmp"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/model"
)

// An Interner puts the caller's stacks and labels into a symbol table. It remembers
// pointers, so that what they share is looked at once.
type Interner struct {
	table    *symbols.Table
	stacks   map[*model.Stack]symbols.StackID
	frames   map[*model.Frame]symbols.FrameID
	mappings map[*model.Mapping]symbols.MappingID

	Loaded []LoadedMapping              // in order of first use
	starts map[symbols.MappingID]uint64 // the same, by ID
	sorted []model.Label                // scratch

	// anyStart is for events, which store no load addresses, and so need no twins.
	anyStart bool
}

// A LoadedMapping says where one profile had a mapping.
type LoadedMapping struct {
	ID    symbols.MappingID
	Start uint64
}

// NewInterner returns an Interner that adds to table.
func NewInterner(table *symbols.Table) *Interner {
	return &Interner{
		table:    table,
		stacks:   map[*model.Stack]symbols.StackID{},
		frames:   map[*model.Frame]symbols.FrameID{},
		mappings: map[*model.Mapping]symbols.MappingID{},
		starts:   map[symbols.MappingID]uint64{},
	}
}

// Rows returns a profile's samples as rows, having added their symbols to the table.
func (in *Interner) Rows(p *model.Profile) (tally.Rows, error) {
	for _, m := range p.Mappings {
		in.mapping(m)
	}
	// The first samples of a profile share few callers, and later ones most.
	first := min(len(p.Samples), 400)
	in.stacks, in.frames = make(map[*model.Stack]symbols.StackID, 4*len(p.Samples)+12*first), make(map[*model.Frame]symbols.FrameID, 4*first)
	keys := make([]tally.Key, len(p.Samples))
	for i, s := range p.Samples {
		keys[i] = tally.Key{Stack: in.stack(s.Stack), Labels: in.labels(s.Labels)}
	}
	return tally.Collect(len(p.Types), keys, func(i int) []int64 { return p.Samples[i].Values })
}

func (in *Interner) stack(s *model.Stack) symbols.StackID {
	id, known := in.stacks[s]
	if !known && s != nil {
		id = in.table.Stacks.Intern(symbols.Stack{Caller: in.stack(s.Caller), Frame: in.frame(s.Frame)})
		in.stacks[s] = id
	}
	return id
}

func (in *Interner) frame(f *model.Frame) symbols.FrameID {
	if id, known := in.frames[f]; known {
		return id
	}
	t := in.table
	stored := symbols.Frame{Address: f.Address, Category: t.String(f.Category), Folded: f.Folded}
	if f.Mapping != nil {
		stored.Mapping, stored.Address = in.mapping(f.Mapping), f.Address-f.Mapping.Start
	}
	for _, l := range slices.Backward(f.Lines) {
		function := t.Function(l.Function, l.SystemName, l.File, l.StartLine)
		stored.Innermost = t.Lines.Intern(symbols.Line{InlinedInto: stored.Innermost, Function: function, Line: l.Line, Column: l.Column})
	}
	id := t.Frames.Intern(stored)
	in.frames[f] = id
	return id
}

func (in *Interner) mapping(m *model.Mapping) symbols.MappingID {
	if id, known := in.mappings[m]; known {
		return id
	}
	stored := symbols.Mapping{File: in.table.String(m.File), BuildID: in.table.String(m.BuildID), Offset: m.Offset, Size: m.Limit - m.Start}
	for bit, set := range mappingFlags(m) {
		if *set {
			stored.Flags |= 1 << bit
		}
	}
	for ; ; stored.Twin++ {
		id := in.table.Mappings.Intern(stored)
		start, taken := in.starts[id]
		if !taken {
			in.starts[id], in.Loaded = m.Start, append(in.Loaded, LoadedMapping{id, m.Start})
		}
		if !taken || start == m.Start || in.anyStart {
			in.mappings[m] = id
			return id
		}
	}
}

// labels interns a set in order of key, so that the caller's order does not matter.
func (in *Interner) labels(labels []model.Label) (id symbols.LabelsID) {
	if len(labels) == 0 {
		return 0
	}
	in.sorted = append(in.sorted[:0], labels...)
	slices.SortStableFunc(in.sorted, func(a, b model.Label) int { return cmp.Compare(a.Key, b.Key) })
	for _, l := range in.sorted {
		stored := symbols.Labels{Rest: id, Key: in.table.String(l.Key), Numeric: l.Numeric}
		if l.Numeric {
			stored.Number, stored.Text = l.Number, in.table.String(l.Unit)
		} else {
			stored.Text = in.table.String(l.Value)
		}
		id = in.table.Labels.Intern(stored)
	}
	return id
}

// mappingFlags lists a mapping's flags by their stored bit.
func mappingFlags(m *model.Mapping) [4]*bool {
	return [...]*bool{&m.HasFunctions, &m.HasFilenames, &m.HasLineNumbers, &m.HasInlineFrames}
}
