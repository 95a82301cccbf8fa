package jfr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/grafana/jfr-parser/parser/types"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// The library's strings point into the file, so those that are kept are cloned.

func (c *chunk) symbol(key types.SymbolRef) string {
	symbol, _ := constant(c.pools.symbols.IDMap, c.pools.symbols.Symbol, key)
	return symbol.String
}

func (c *chunk) className(key types.ClassRef) string {
	if class, found := constant(c.pools.classes.IDMap, c.pools.classes.Class, key); found {
		return c.symbol(class.Name)
	}
	return ""
}

func (c *chunk) state(key types.ThreadStateRef) string {
	state, _ := constant(c.pools.states.IDMap, c.pools.states.ThreadState, key)
	return state.Name
}

func (c *chunk) thread(key types.ThreadRef) *store.Thread {
	if t, known := c.threadOf[key]; known {
		return t
	}
	t, found := constant(c.pools.threads.IDMap, c.pools.threads.Thread, key)
	if !found && key == 0 {
		return nil
	}
	// A virtual thread has no ID in the system. async-profiler's keys are those IDs.
	thread := store.Thread{Name: strings.Clone(cmp.Or(t.JavaName, t.OsName)), ID: int64(cmp.Or(t.OsThreadId, t.JavaThreadId, uint64(key))), PID: c.pid}
	if thread.Main = thread.Name == "main"; c.threads[thread] == nil {
		c.threads[thread] = &thread
	}
	c.threadOf[key] = c.threads[thread]
	return c.threadOf[key]
}

func (c *chunk) stack(key types.StackTraceRef) (formats.Path, error) {
	if s, known := c.stackOf[key]; known {
		return s, nil
	}
	trace, found := constant(c.pools.traces.IDMap, c.pools.traces.StackTrace, key)
	if !found {
		if key != 0 {
			c.lostStacks++
		}
		return 0, nil
	}
	if err := formats.CheckDepth(len(trace.Frames)); err != nil {
		return 0, err
	}
	if c.path = c.path[:0]; trace.Truncated { // or its outermost frame would pass for a root
		c.path = append(c.path, c.intern(frameKey{method: "(truncated)"}))
	}
	for _, f := range slices.Backward(trace.Frames) {
		frame, err := c.frame(f)
		if err != nil {
			return 0, err
		}
		c.path = append(c.path, frame)
	}
	s, err := c.tree.Add(c.path)
	c.stackOf[key] = s
	return s, err
}

type frameKey struct {
	class, method string
	line          int32
}

func (c *chunk) frame(f types.StackFrame) (formats.FrameID, error) {
	if frame, known := c.frameOf[f]; known {
		return frame, nil
	}
	key := frameKey{line: max(0, int32(f.LineNumber))}
	if method, found := constant(c.pools.methods.IDMap, c.pools.methods.Method, f.Method); found {
		key.class, key.method = c.className(method.Type), c.symbol(method.Name)
	}
	if err := cmp.Or(c.spend(len(key.class)+len(key.method)), c.from.Budget.Entries(1), c.from.Budget.Bytes(len(key.class)+len(key.method)),
		formats.Within(max(len(c.frameIDs), len(c.frameOf))+1, formats.MaxFrames, "different frames")); err != nil {
		return 0, err
	}
	c.frameOf[f] = c.intern(key)
	return c.frameOf[f], nil
}

func (r *recording) intern(key frameKey) formats.FrameID {
	id, known := r.frameIDs[key]
	if !known {
		id = formats.FrameID(len(r.frameIDs))
		r.frameIDs[key] = id
	}
	return id
}

// linkStacks gives the samples their stacks, once all chunks are read.
func (r *recording) linkStacks() {
	frames := make([]store.Frame, len(r.frameIDs))
	for key, id := range r.frameIDs {
		frames[id] = key.frame()
	}
	stacks := r.tree.Stacks(frames)
	for i, path := range r.paths {
		r.Timeline.Samples[i].Stack = stacks.Of(path)
	}
	for _, set := range r.liveSets {
		r.Snapshots = append(r.Snapshots, set.profile(stacks))
	}
}

func (key frameKey) frame() store.Frame {
	frame := store.Frame{Lines: []store.Line{{Function: strings.Clone(key.method), Line: int64(key.line)}}}
	if isLibrary(key.class) {
		frame.Mapping = &store.Mapping{File: strings.Clone(key.class), HasFunctions: true}
	} else if key.class != "" {
		frame.Lines[0].Function = javaName(key.class) + "." + key.method
	}
	return frame
}

// isLibrary reports whether a class's name is a file's, which async-profiler gives native frames.
func isLibrary(class string) bool {
	name := strings.TrimRight(strings.TrimSuffix(class, " (deleted)"), ".0123456789")
	return strings.HasSuffix(name, ".so") || strings.HasSuffix(name, ".dylib") ||
		strings.HasPrefix(name, "/") || strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]")
}

// javaName returns a class's name as source code has it. A lambda's loses the serial number and
// address that differ in every run.
func javaName(class string) string {
	element := strings.TrimLeft(class, "[")
	dimensions := len(class) - len(element)
	if dimensions > 0 {
		element = cmp.Or(primitive(element), strings.TrimSuffix(strings.TrimPrefix(element, "L"), ";"))
	}
	const lambda = "$$Lambda"
	if i := strings.LastIndex(element, lambda); i >= 0 && strings.Trim(element[i+len(lambda):], "$./+_x0123456789abcdef") == "" {
		element = element[:i+len(lambda)]
	}
	return strings.ReplaceAll(element, "/", ".") + strings.Repeat("[]", dimensions)
}

func primitive(descriptor string) string {
	if i := strings.Index("ZBCSIJFD", descriptor); len(descriptor) == 1 && i >= 0 {
		return [...]string{"boolean", "byte", "char", "short", "int", "long", "float", "double"}[i]
	}
	return ""
}
