package analysis

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/profstore/profstore/store"
)

// A Filter keeps or drops whole samples by the functions and files on their stacks. The
// zero Filter keeps all.
type Filter struct {
	focus, ignore *regexp.Regexp
	functions     *functionPatterns
}

type functionPatterns struct{ include, exclude []*regexp.Regexp }

// MaxFunctionPatterns is the most that NewFunctionFilter can include.
const MaxFunctionPatterns = 60

// NewFunctionFilter returns the Filter that keeps a sample if each of include matches the name of
// some function on its stack, and none of exclude does.
func NewFunctionFilter(include, exclude []*regexp.Regexp) Filter {
	if len(include)+len(exclude) == 0 {
		return Filter{}
	}
	return Filter{functions: &functionPatterns{include, exclude}}
}

// NewFilter returns the Filter that keeps a sample if some frame matches focus and none
// matches ignore. Either may be empty.
func NewFilter(focus, ignore string) (f Filter, err error) {
	if focus != "" {
		if f.focus, err = regexp.Compile(focus); err != nil {
			return f, fmt.Errorf("focus: %w", err)
		}
	}
	if ignore != "" {
		if f.ignore, err = regexp.Compile(ignore); err != nil {
			return f, fmt.Errorf("ignore: %w", err)
		}
	}
	return f, nil
}

// KeepsAll reports whether f is the zero Filter.
func (f Filter) KeepsAll() bool { return f == Filter{} }

// matches says which of a Filter's patterns a frame or a stack has met.
type matches uint64

const (
	focused matches = 1 << iota
	ignored
	firstIncluded // and a bit for each further pattern
)

func (f Filter) match(function, file string) (m matches) {
	meets := func(re *regexp.Regexp) bool {
		return re != nil && (re.MatchString(function) || file != "" && re.MatchString(file))
	}
	if meets(f.focus) {
		m |= focused
	}
	if meets(f.ignore) {
		m |= ignored
	}
	if f.functions == nil {
		return m
	}
	for i, re := range f.functions.include {
		if re.MatchString(function) {
			m |= firstIncluded << i
		}
	}
	if slices.ContainsFunc(f.functions.exclude, func(re *regexp.Regexp) bool { return re.MatchString(function) }) {
		m |= ignored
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
	var needed matches
	if f.focus != nil {
		needed = focused
	}
	if f.functions != nil {
		needed |= firstIncluded<<len(f.functions.include) - firstIncluded
	}
	return m&ignored == 0 && m&needed == needed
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
	if !f.KeepsAll() {
		stacks := newStackReader(newPaths(), f)
		p.Samples = slices.DeleteFunc(p.Samples, func(s store.Sample) bool {
			_, kept := stacks.path(s.Stack)
			return !kept
		})
	}
}
