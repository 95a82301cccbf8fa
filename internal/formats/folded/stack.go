package folded

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// inlined ends the name of a function that was inlined into the one before it.
const inlined = "_[i]"

// categories are what the other suffixes of the FlameGraph scripts and async-profiler stand for.
var categories = [...]struct{ suffix, name string }{
	{"_[k]", "Kernel"}, {"_[j]", "JIT"}, {"_[w]", "Waker"}, {"_[0]", "Interpreted"}, {"_[1]", "JIT"},
}

// maxInlined is the most functions that are put in one frame, as in the store.
const maxInlined = 1 << 12

type stackReader struct {
	tree   *formats.CallTree
	frames formats.FrameTexts
	path   []formats.FrameID // the stack that is being read
}

func newStackReader(from formats.Source) stackReader {
	r := stackReader{tree: formats.NewCallTree(formats.MaxPaths, 0), frames: formats.FrameTexts{Inlining: ";", Budget: from.Budget}}
	r.tree.Budget = from.Budget
	return r
}

func (r *stackReader) stack(text []byte) (formats.Path, error) {
	if string(text) == emptyStack {
		return 0, nil
	}
	if err := formats.CheckDepth(1 + bytes.Count(text, []byte(";"))); err != nil {
		return 0, err
	}
	r.path = r.path[:0]
	for len(text) > 0 {
		var frame []byte
		if frame, text = cutFrame(text); len(frame) == 0 {
			continue
		}
		id, err := r.frames.ID(frame)
		if err != nil {
			return 0, err
		}
		r.path = append(r.path, id)
	}
	return r.tree.Add(r.path)
}

// cutFrame cuts off a function together with those that were inlined into it.
func cutFrame(text []byte) (frame, rest []byte) {
	frame, rest, _ = bytes.Cut(text, []byte(";"))
	for functions := 1; functions < maxInlined && len(frame) > 0; functions++ {
		next, after, _ := bytes.Cut(rest, []byte(";"))
		if !bytes.HasSuffix(next, []byte(inlined)) {
			break
		}
		frame, rest = text[:len(frame)+1+len(next)], after
	}
	return frame, rest
}

func parseFrame(text string) (f store.Frame) {
	for name := range strings.SplitSeq(text, ";") {
		name = cutSuffix(name, inlined)
		for _, c := range categories {
			if bare := cutSuffix(name, c.suffix); bare != name {
				name, f.Category = bare, c.name
				break
			}
		}
		f.Lines = append(f.Lines, parseFunction(name))
	}
	slices.Reverse(f.Lines)
	return f
}

// cutSuffix leaves a name that is nothing else.
func cutSuffix(name, suffix string) string {
	if name == suffix {
		return name
	}
	return strings.TrimSuffix(name, suffix)
}

// parseFunction reads NAME or NAME_[FILE:LINE:START], where START is the function's first line.
func parseFunction(text string) store.Line {
	if open := strings.Index(text, "_["); open > 0 && strings.HasSuffix(text, "]") {
		rest, start, hasStart := cutNumber(text[open+len("_[") : len(text)-1])
		if file, line, hasLine := cutNumber(rest); hasStart && hasLine {
			return store.Line{Function: text[:open], File: file, Line: line, StartLine: start}
		}
	}
	return store.Line{Function: text}
}

func cutNumber(text string) (rest string, n int64, ok bool) {
	colon := strings.LastIndexByte(text, ':')
	n, err := strconv.ParseInt(text[colon+1:], 10, 64)
	return text[:max(colon, 0)], n, colon >= 0 && err == nil
}
