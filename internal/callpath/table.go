// Package callpath turns stacks into paths of function names, which is how one program's stacks
// match across builds, and filters them.
package callpath

// A FunctionID is a position in a Table's Names.
type FunctionID int32

// An ID is a position in a Table's Steps. 0 is the empty path, and a path's ID is above its caller's.
type ID int32

// A Step is a path, as a call from a shorter one.
type Step struct {
	Caller   ID
	Function FunctionID
}

// A Table interns functions and paths.
type Table struct {
	Names []string
	Steps []Step
	// IgnoresLines, set before the first use, makes one function of the names that are the same WithoutLines.
	IgnoresLines bool

	functions map[string]FunctionID
	ids       map[Step]ID
	visited   []int // by function: the last walk that met it
	walks     int
}

// NewTable returns a Table that has only the empty path.
func NewTable() *Table {
	return &Table{functions: map[string]FunctionID{}, Steps: []Step{{}}, ids: map[Step]ID{}}
}

// NewTableWithoutLines is NewTable for a comparison across versions.
func NewTableWithoutLines() *Table {
	t := NewTable()
	t.IgnoresLines = true
	return t
}

// Find returns the ID of a function that the table has.
func (t *Table) Find(name string) (f FunctionID, known bool) {
	f, known = t.functions[name]
	return f, known
}

// Function returns the ID of a function, which it adds if need be.
func (t *Table) Function(name string) FunctionID {
	f, known := t.functions[name]
	if known {
		return f
	}
	if t.IgnoresLines && WithoutLines(name) != name {
		f = t.Function(WithoutLines(name))
	} else {
		f, t.Names, t.visited = FunctionID(len(t.Names)), append(t.Names, name), append(t.visited, 0)
	}
	t.functions[name] = f
	return f
}

// Extend returns the path on which caller calls f.
func (t *Table) Extend(caller ID, f FunctionID) ID {
	step := Step{caller, f}
	id, known := t.ids[step]
	if !known {
		id = ID(len(t.Steps))
		t.ids[step], t.Steps = id, append(t.Steps, step)
	}
	return id
}

// EachFunction visits the functions of a path, a recursive one only once.
func (t *Table) EachFunction(id ID, visit func(FunctionID)) {
	for t.walks++; id != 0; id = t.Steps[id].Caller {
		if f := t.Steps[id].Function; t.visited[f] != t.walks {
			t.visited[f] = t.walks
			visit(f)
		}
	}
}

// Through extends marks, which say of each path whether f is on it, to every path.
func (t *Table) Through(f FunctionID, marks []bool) []bool {
	for id := len(marks); id < len(t.Steps); id++ {
		marks = append(marks, id != 0 && (t.Steps[id].Function == f || marks[t.Steps[id].Caller]))
	}
	return marks
}
