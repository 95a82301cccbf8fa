package callpath

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/profstore/profstore/store"
)

// A Filter keeps or drops whole samples by the functions and files on their stacks. The
// zero Filter keeps all.
type Filter struct{ *patterns }

type patterns struct {
	include, exclude []*regexp.Regexp
	ofFiles          bool // they are tried on files too, and not only on functions
}

// MaxFunctionPatterns is the most that a Filter can include.
const MaxFunctionPatterns = 60

// NewFunctionFilter returns the Filter that keeps a sample if each of include matches the name of
// some function on its stack, and none of exclude does.
func NewFunctionFilter(include, exclude []*regexp.Regexp) Filter {
	if len(include)+len(exclude) == 0 {
		return Filter{}
	}
	return Filter{&patterns{include: include, exclude: exclude}}
}

// NewFilter returns the Filter that keeps a sample if each of focus matches some function or file on
// its stack, and none of ignore does.
func NewFilter(focus, ignore []string) (Filter, error) {
	if len(focus) > MaxFunctionPatterns {
		return Filter{}, fmt.Errorf("focus: give at most %d", MaxFunctionPatterns)
	}
	include, err := compileAll(focus)
	if err != nil {
		return Filter{}, fmt.Errorf("focus: %w", err)
	}
	exclude, err := compileAll(ignore)
	if err != nil {
		return Filter{}, fmt.Errorf("ignore: %w", err)
	}
	f := NewFunctionFilter(include, exclude)
	if !f.KeepsAll() {
		f.ofFiles = true
	}
	return f, nil
}

func compileAll(texts []string) (all []*regexp.Regexp, err error) {
	for _, text := range texts {
		re, err := regexp.Compile(text)
		if err != nil {
			return nil, err
		}
		all = append(all, re)
	}
	return all, nil
}

// KeepsAll reports whether f is the zero Filter.
func (f Filter) KeepsAll() bool { return f == Filter{} }

// matches says which of a Filter's patterns a frame or a stack has met.
type matches uint64

const (
	excluded      matches = 1 << iota
	firstIncluded         // and a bit for each further pattern
)

func (f Filter) match(function, file string) (m matches) {
	meets := func(re *regexp.Regexp) bool {
		return re.MatchString(function) || f.ofFiles && file != "" && re.MatchString(file)
	}
	for i, re := range f.include {
		if meets(re) {
			m |= firstIncluded << i
		}
	}
	if slices.ContainsFunc(f.exclude, meets) {
		m |= excluded
	}
	return m
}

func (f Filter) matchFrame(frame *store.Frame) (m matches) {
	if f.KeepsAll() {
		return 0
	}
	for i, name := range frame.Names() {
		file := ""
		if i < len(frame.Lines) {
			file = frame.Lines[i].File
		}
		m |= f.match(name, file)
	}
	return m
}

func (f Filter) keeps(m matches) bool {
	return f.KeepsAll() || m == firstIncluded<<len(f.include)-firstIncluded
}

// StackTest returns a function that reports whether f keeps the samples of a stack.
func (f Filter) StackTest() func(*store.Stack) bool {
	if f.KeepsAll() {
		return func(*store.Stack) bool { return true }
	}
	stacks := NewReader(NewTable(), f)
	return func(s *store.Stack) bool {
		_, kept := stacks.Read(s)
		return kept
	}
}

// PruneTree drops from a tree the samples that f does not keep.
func (f Filter) PruneTree(tree *store.CallTree) {
	if f.KeepsAll() {
		return
	}
	bySite := make([]matches, len(tree.Sites))
	for i, site := range tree.Sites {
		bySite[i] = f.match(site.Function, site.File)
	}
	path := []matches{0}
	emptyStacks, kept := tree.Total, int64(0)
	for i := range tree.Calls {
		call := &tree.Calls[i]
		path = append(path[:call.Depth+1], path[call.Depth]|bySite[call.Site])
		if emptyStacks -= call.Self; !f.keeps(path[call.Depth+1]) {
			call.Self = 0
		}
		kept += call.Self
	}
	if tree.Total = kept; f.keeps(0) {
		tree.Total += emptyStacks
	}

	// Going backwards, a call is needed if it has a value or leads to the last that was.
	first, depth := len(tree.Calls), int32(0)
	for _, call := range slices.Backward(tree.Calls) {
		if call.Self != 0 || call.Depth < depth {
			first, depth = first-1, call.Depth
			tree.Calls[first] = call
		}
	}
	tree.Calls = tree.Calls[first:]
}

// PruneProfile drops from a profile the samples that f does not keep.
func (f Filter) PruneProfile(p *store.Profile) {
	keeps := f.StackTest()
	p.Samples = slices.DeleteFunc(p.Samples, func(s store.Sample) bool { return !keeps(s.Stack) })
}
