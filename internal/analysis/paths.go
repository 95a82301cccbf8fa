package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/store"
)

type (
	functionID int32
	pathID     int32 // 0 is the empty path; a path's ID is above its caller's
)

type pathStep struct {
	caller   pathID
	function functionID
}

// paths interns stacks by their functions' names alone, which is how one program's stacks
// match across builds.
type paths struct {
	names     []string
	functions map[string]functionID
	steps     []pathStep
	ids       map[pathStep]pathID

	visited []int // by function: the last walk that met it
	walks   int

	ignoresLines bool // in names, where profilers put them there
}

func newPaths() *paths {
	return &paths{functions: map[string]functionID{}, steps: []pathStep{{}}, ids: map[pathStep]pathID{}}
}

func (p *paths) function(name string) functionID {
	if p.ignoresLines {
		name = withoutLines(name)
	}
	f, known := p.functions[name]
	if !known {
		f = functionID(len(p.names))
		p.functions[name], p.names, p.visited = f, append(p.names, name), append(p.visited, 0)
	}
	return f
}

func (p *paths) extend(caller pathID, f functionID) pathID {
	step := pathStep{caller, f}
	id, known := p.ids[step]
	if !known {
		id = pathID(len(p.steps))
		p.ids[step], p.steps = id, append(p.steps, step)
	}
	return id
}

// eachFunction visits the functions of a path, a recursive one only once.
func (p *paths) eachFunction(id pathID, visit func(functionID)) {
	for p.walks++; id != 0; id = p.steps[id].caller {
		if f := p.steps[id].function; p.visited[f] != p.walks {
			p.visited[f] = p.walks
			visit(f)
		}
	}
}

// through extends marks, which say of each path whether f is on it, to every path.
func (p *paths) through(f functionID, marks []bool) []bool {
	for id := len(marks); id < len(p.steps); id++ {
		marks = append(marks, id != 0 && (p.steps[id].function == f || marks[p.steps[id].caller]))
	}
	return marks
}

// An UnknownFunctionError means that no selected stack has the function that was asked for.
type UnknownFunctionError struct {
	Name    string
	Similar []string // the shortest first
}

func (e *UnknownFunctionError) Error() string {
	if len(e.Similar) == 0 {
		return fmt.Sprintf("no selected stack has the function %q", e.Name)
	}
	const most = 5
	examples := strconv.Quote(strings.Join(e.Similar[:min(len(e.Similar), most)], ", ")) // for its escapes
	if examples = examples[1 : len(examples)-1]; len(e.Similar) > most {
		examples += fmt.Sprintf(" and %d more", len(e.Similar)-most)
	}
	return fmt.Sprintf("no selected stack has the function %q; give a whole name, such as %s", e.Name, examples)
}

func (p *paths) unknown(name string) error {
	e := &UnknownFunctionError{Name: name}
	for _, other := range p.names {
		if other != name && strings.Contains(strings.ToLower(other), strings.ToLower(name)) {
			e.Similar = append(e.Similar, other)
		}
	}
	slices.SortFunc(e.Similar, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return e
}

// A stackReader turns the store's stacks into paths.
type stackReader struct {
	*paths
	filter Filter
	stacks map[*store.Stack]readStack
	frames map[*store.Frame]readFrame
}

type readStack struct {
	path    pathID
	matches matches
}

type readFrame struct {
	functions []functionID // outermost first
	matches   matches
}

// maxRemembered bounds the stacks, of chunks long since read, that a stackReader keeps alive.
const maxRemembered = 1 << 19

func newStackReader(p *paths, f Filter) *stackReader {
	return &stackReader{paths: p, filter: f, stacks: map[*store.Stack]readStack{}, frames: map[*store.Frame]readFrame{}}
}

// path returns a stack's path, and whether the filter keeps it.
func (r *stackReader) path(s *store.Stack) (pathID, bool) {
	if len(r.stacks) > maxRemembered {
		clear(r.stacks)
		clear(r.frames)
	}
	read := r.read(s)
	return read.path, r.filter.keeps(read.matches)
}

func (r *stackReader) read(s *store.Stack) readStack {
	read, known := r.stacks[s]
	if known || s == nil {
		return read
	}
	read = r.read(s.Caller)
	frame, known := r.frames[s.Frame]
	if !known {
		for _, name := range slices.Backward(s.Frame.Names()) {
			frame.functions = append(frame.functions, r.function(name))
		}
		frame.matches = r.filter.matchFrame(s.Frame)
		r.frames[s.Frame] = frame
	}
	for _, f := range frame.functions {
		read.path = r.extend(read.path, f)
	}
	read.matches |= frame.matches
	r.stacks[s] = read
	return read
}
