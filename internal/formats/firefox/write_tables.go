package firefox

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profstore/profstore/store"
)

// A numbering gives equal values one index, in the order in which they are met.
type numbering[T comparable] struct {
	values  []T
	indices map[T]int
}

func newNumbering[T comparable]() numbering[T] { return numbering[T]{[]T{}, map[T]int{}} }

func (n *numbering[T]) number(v T) int {
	i, ok := n.indices[v]
	if !ok {
		i = len(n.values)
		n.indices[v], n.values = i, append(n.values, v)
	}
	return i
}

func (n *numbering[T]) index(v T) float64 { return float64(n.number(v)) }

// none is the index of nothing.
const none = -1

func nullable(index int) float64 {
	if index == none {
		return null
	}
	return float64(index)
}

type (
	stackRow struct{ prefix, frame int }
	frameRow struct {
		function, library, category, inlineDepth int
		address, line, column                    int64
	}
	functionRow struct {
		name, source, library int
		line                  int64
		script                bool
	}
)

// A tableWriter builds the tables that all threads share.
type tableWriter struct {
	strings, categories, sources numbering[string]

	libraries numbering[library]
	functions numbering[functionRow]
	frames    numbering[frameRow]
	stacks    numbering[stackRow]

	stackIndices map[*store.Stack]int
	frameIndices map[*store.Frame][]int
}

// otherCategory is the first, and the one for whatever has none.
const otherCategory = "Other"

func newTableWriter() *tableWriter {
	w := &tableWriter{
		strings: newNumbering[string](), categories: newNumbering[string](), sources: newNumbering[string](),
		libraries: newNumbering[library](), functions: newNumbering[functionRow](),
		frames: newNumbering[frameRow](), stacks: newNumbering[stackRow](),
		stackIndices: map[*store.Stack]int{nil: none}, frameIndices: map[*store.Frame][]int{},
	}
	w.category(otherCategory)
	return w
}

func (w *tableWriter) category(name string) float64 {
	return w.categories.index(cmp.Or(name, otherCategory))
}

var categoryColors = map[string]string{
	otherCategory: "grey", "Idle": "transparent", "JavaScript": "yellow", "Layout": "purple", "GC / CC": "orange",
	"Network": "lightblue", "Graphics": "green", "DOM": "blue", "IPC": "lightgreen", "Profiler": "lightred",
}

var spareColors = []string{"blue", "green", "orange", "purple", "yellow", "magenta", "brown", "red"}

func (w *tableWriter) describeCategories() (list []category) {
	for i, name := range w.categories.values {
		color := cmp.Or(categoryColors[name], spareColors[i%len(spareColors)])
		list = append(list, category{Name: name, Color: color, Subcategories: []string{otherCategory}})
	}
	return list
}

func (w *tableWriter) stack(s *store.Stack) float64 { return nullable(w.stackIndex(s)) }

func (w *tableWriter) stackIndex(s *store.Stack) int {
	index, ok := w.stackIndices[s]
	if !ok {
		index = w.stackIndex(s.Caller)
		for _, frame := range w.inlined(s.Frame) {
			index = w.stacks.number(stackRow{index, frame})
		}
		w.stackIndices[s] = index
	}
	return index
}

// inlined returns a row for each of a frame's functions, outermost first.
func (w *tableWriter) inlined(f *store.Frame) []int {
	if rows, ok := w.frameIndices[f]; ok {
		return rows
	}
	row := frameRow{library: none, category: none, address: none}
	if m := f.Mapping; m != nil {
		row.library = w.libraries.number(libraryOf(m))
		if offset := f.Address - m.Start + m.Offset; offset < 1<<53 {
			row.address = int64(offset)
		}
	}
	if f.Category != "" {
		row.category = w.categories.number(f.Category)
	}
	var rows []int
	for i, name := range slices.Backward(f.Names()) {
		var line store.Line
		if i < len(f.Lines) {
			line = f.Lines[i]
		}
		function := functionRow{name: w.strings.number(name), source: none, library: row.library, line: line.StartLine}
		if line.File != "" {
			function.source = w.sources.number(line.File)
			function.script = f.Mapping == nil && (f.Category == "JavaScript" || strings.Contains(line.File, "://"))
		}
		row.function, row.inlineDepth = w.functions.number(function), len(rows)
		row.line, row.column = line.Line, line.Column
		rows = append(rows, w.frames.number(row))
	}
	w.frameIndices[f] = rows
	return rows
}

const libraryResource = 1

// finishTables turns the rows into columns. Each library is the resource of its own index.
func (w *tableWriter) finishTables() (t tables) {
	t.Stacks.Length = len(w.stacks.values)
	for i, row := range w.stacks.values {
		t.Stacks.Frame.add(float64(row.frame))
		if row.prefix == none {
			row.prefix = i
		}
		t.Stacks.PrefixOffset.add(float64(i - row.prefix))
	}

	frames, n := &t.Frames, len(w.frames.values)
	*frames = frameTable{Length: n, NativeSymbol: filled(n, null), InnerWindowID: filled(n, 0), OriginalLocation: filled(n, null)}
	for _, row := range w.frames.values {
		frames.Func.add(float64(row.function))
		frames.Lib.add(float64(row.library))
		frames.Address.add(float64(row.address))
		frames.InlineDepth.add(float64(row.inlineDepth))
		frames.Line.add(orNull(row.line))
		frames.Column.add(orNull(row.column))
		frames.Category.add(nullable(row.category))
		frames.Subcategory.add(nullable(min(row.category, 0)))
	}

	funcs, n := &t.Funcs, len(w.functions.values)
	*funcs = funcTable{Length: n, IsJS: make([]bool, n), RelevantForJS: make([]bool, n), Column: filled(n, null), OriginalLocation: filled(n, null)}
	for i, row := range w.functions.values {
		funcs.Name.add(float64(row.name))
		funcs.Resource.add(float64(row.library))
		funcs.Source.add(nullable(row.source))
		funcs.Line.add(orNull(row.line))
		funcs.IsJS[i] = row.script
	}

	n = len(w.libraries.values)
	t.Resources = resourceTable{Length: n, Host: filled(n, null), Type: filled(n, libraryResource)}
	for _, lib := range w.libraries.values {
		t.Resources.Name.add(w.strings.index(lib.Name))
	}

	n = len(w.sources.values)
	t.Sources = sourceTable{
		Length: n, ID: filled(n, null), StartLine: filled(n, 1), StartColumn: filled(n, 1),
		SourceMapURL: filled(n, null), Content: filled(n, null),
	}
	for _, file := range w.sources.values {
		t.Sources.Filename.add(w.strings.index(file))
	}

	t.Strings = w.strings.values
	t.NativeSymbols = []byte(`{"length":0,"libIndex":[],"address":[],"name":[],"functionSize":[]}`)
	t.SourceLocations = []byte(`{"length":0,"source":[],"line":[],"column":[]}`)
	return t
}

func filled(rows int, v float64) column { return slices.Repeat(column{v}, rows) }
