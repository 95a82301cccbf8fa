package selection

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// A Param is a flag of a command and, under the same name, a parameter of a URL.
type Param struct {
	Name, Short string
	Usage       string // a word in backquotes names the value
	Value       Value
}

// A Value is where a Param is kept. What it holds beforehand is the default.
type Value interface {
	Set(text string) error
	String() string
	Type() string
}

// An Error is a fault in what was asked, and not in the store.
type Error struct{ error }

// Errorf returns an Error.
func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// ParseQuery sets params from the query of a URL. It refuses a name that it does not know,
// since a misspelt one would quietly select too much.
func ParseQuery(query string, params []Param) error {
	given, err := url.ParseQuery(query)
	if err != nil {
		return Error{err}
	}
	var names []string
	for _, p := range params {
		for _, text := range given[p.Name] {
			if err := p.Value.Set(text); err != nil {
				return Errorf("%s: %w", p.Name, err)
			}
		}
		names = append(names, p.Name)
		delete(given, p.Name)
	}
	if len(given) > 0 {
		return Errorf("there is no parameter %q; choose from %s", slices.Sorted(maps.Keys(given))[0], strings.Join(names, ", "))
	}
	return nil
}
