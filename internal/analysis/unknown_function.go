package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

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

func unknownFunction(name string, known []string) error {
	e := &UnknownFunctionError{Name: name}
	for _, other := range known {
		if other != name && strings.Contains(strings.ToLower(other), strings.ToLower(name)) {
			e.Similar = append(e.Similar, other)
		}
	}
	slices.SortFunc(e.Similar, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return e
}
