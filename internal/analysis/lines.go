package analysis

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/store"
)

// A Listing has the lines of some functions.
type Listing struct {
	Measure
	Total     int64          `json:"total"`
	Functions []FunctionText `json:"functions"` // the costliest first
	Basis     Basis          `json:"basis,omitzero"`
}

// A FunctionText is a function's values by line. A name that is in several files has one for each.
type FunctionText struct {
	Function
	File  string       `json:"file"`
	Lines []SourceLine `json:"lines"` // ascending
}

// A SourceLine has the values of the samples that end at a line, and that pass through it.
type SourceLine struct {
	Line  int64  `json:"line"` // 0 if it is unknown
	Self  int64  `json:"self"`
	Total int64  `json:"total"`
	Text  string `json:"text,omitempty"`
}

// NewListing lists the functions of a name. If none has it, it takes those whose name ends in it, or
// else those that match it as a regular expression.
func NewListing(tree *store.CallTree, name string) *Listing {
	pattern, _ := regexp.Compile(name) // a name need not be one
	listing := &Listing{Measure: MeasureOf(tree.Kind, tree.Type), Total: tree.Total, Functions: []FunctionText{}}
	for _, matches := range []func(string) bool{
		func(f string) bool { return f == name },
		func(f string) bool { return strings.HasSuffix(f, "."+name) || strings.HasSuffix(f, "/"+name) },
		func(f string) bool { return pattern != nil && pattern.MatchString(f) },
	} {
		if listing.add(tree, matches); len(listing.Functions) > 0 {
			break
		}
	}
	return listing
}

func (l *Listing) add(tree *store.CallTree, matches func(function string) bool) {
	// Each row is named by the position of a site that stands for it.
	var sites []store.Site
	rows := func(keep func(store.Site) store.Site) []Function {
		names := map[store.Site]string{}
		top := NewTopBy(tree, func(s store.Site) string {
			if s = keep(s); names[s] == "" && matches(s.Function) {
				names[s], sites = strconv.Itoa(len(sites)), append(sites, s)
			}
			return names[s]
		})
		return slices.DeleteFunc(top.Functions, func(f Function) bool { return f.Name == "" })
	}
	siteOf := func(row Function) store.Site {
		i, _ := strconv.Atoi(row.Name)
		return sites[i]
	}
	whole := func(s store.Site) store.Site { return store.Site{Function: s.Function, File: s.File} }
	lines := map[store.Site][]SourceLine{}
	for _, row := range rows(func(s store.Site) store.Site { return s }) {
		s := siteOf(row)
		lines[whole(s)] = append(lines[whole(s)], SourceLine{Line: s.Line, Self: row.Self, Total: row.Total})
	}
	for _, row := range rows(whole) {
		s := siteOf(row)
		slices.SortFunc(lines[s], func(a, b SourceLine) int { return cmp.Compare(a.Line, b.Line) })
		l.Functions = append(l.Functions, FunctionText{Function{s.Function, row.Self, row.Total}, s.File, lines[s]})
	}
	slices.SortFunc(l.Functions, func(a, b FunctionText) int {
		return cmp.Or(cmp.Compare(magnitude(b.Total), magnitude(a.Total)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File))
	})
}
