// Package memray reads what "memray transform csv" writes: the allocations that were live when a
// Python program's heap was at its largest, or with --leaks at its end.
package memray

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

const header = "allocator,num_allocations,size,tid,thread_name,stack_trace"

// The positions of the columns that are read.
const countColumn, sizeColumn, threadColumn, stackColumn = 1, 2, 4, 5

// Recognise reports whether data starts with memray's header.
func Recognise(data []byte) bool {
	return bytes.HasPrefix(bytes.ReplaceAll(data[:min(len(data), 2*len(header))], []byte(`"`), nil), []byte(header))
}

// Parse reads one heap profile, whose values are snapshots.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	p := &store.Profile{Kind: store.Heap, Time: from.Time, Types: []store.ValueType{
		{Name: "inuse_objects", Unit: "count", Mode: store.Snapshot}, {Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot},
	}}
	rows, tree, frames := csv.NewReader(bytes.NewReader(formats.Tidy(data))), formats.NewCallTree(formats.MaxPaths, 0), formats.FrameTexts{Inlining: "|"}
	var paths []formats.Path
	columns, err := rows.Read() // every row must then have as many
	if err == nil && len(columns) <= stackColumn {
		err = errors.New("line 1: its columns are quoted as one; import it as memray wrote it")
	}
	for err == nil {
		var row []string
		if row, err = rows.Read(); err != nil {
			break
		}
		count, countErr := parseNumber(row[countColumn], "num_allocations")
		size, sizeErr := parseNumber(row[sizeColumn], "size")
		path, stackErr := addStack(tree, &frames, row[stackColumn])
		if err := cmp.Or(checkAllocator(row[0]), countErr, sizeErr, stackErr, formats.Within(len(paths), formats.MaxEntries, "rows")); err != nil {
			line, _ := rows.FieldPos(0)
			return formats.Content{}, fmt.Errorf("line %d: %w", line, err)
		}
		sample := store.Sample{Values: []int64{count, size}}
		if row[threadColumn] != "" {
			sample.Labels = []store.Label{{Key: "thread", Value: strings.Clone(row[threadColumn])}}
		}
		p.Samples, paths = append(p.Samples, sample), append(paths, path)
	}
	if !errors.Is(err, io.EOF) {
		return formats.Content{}, fmt.Errorf("memray's CSV: %w", err)
	}
	stacks := tree.Stacks(frames.Parse(parseFrame))
	for i, path := range paths {
		p.Samples[i].Stack = stacks.Of(path)
	}
	return formats.Content{Profile: p}, nil
}

func parseNumber(text, column string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("its %s is %.40q, and not a whole number", column, text)
	}
	return n, nil
}

// checkAllocator refuses a row that memray did not write, such as a total, which would count twice.
func checkAllocator(name string) error {
	if name = strings.ToUpper(name); strings.Contains(name, "ALLOC") || strings.Contains(name, "MEMALIGN") || strings.Contains(name, "MMAP") {
		return nil
	}
	return fmt.Errorf("its allocator is %.40q, which is none of memray's", name)
}

// addStack reads frames that are joined by "|", the innermost first.
func addStack(tree *formats.CallTree, frames *formats.FrameTexts, text string) (formats.Path, error) {
	var stack []formats.FrameID
	for frame := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '|' }) {
		id, err := frames.ID([]byte(frame))
		if err = cmp.Or(err, formats.CheckDepth(len(stack))); err != nil {
			return 0, err
		}
		stack = append(stack, id)
	}
	slices.Reverse(stack)
	return tree.Add(stack)
}

// parseFrame reads "FUNCTION;FILE;LINE".
func parseFrame(text string) store.Frame {
	var l store.Line
	l.Function, l.File, _ = strings.Cut(text, ";")
	if i := strings.LastIndexByte(l.File, ';'); i >= 0 {
		l.Line, _ = strconv.ParseInt(l.File[i+1:], 10, 64)
		l.File = l.File[:i]
	}
	return store.Frame{Lines: []store.Line{l}}
}
