package selection

import (
	"slices"
	"strings"
)

// A Base is what sets the other side of a diff apart from the selection.
type Base struct {
	Sessions, Labels   []string
	Name, Since, Until string
}

// Params returns the Base's own.
func (b *Base) Params() []Param {
	return []Param{
		{Name: "base-session", Value: (*texts)(&b.Sessions), Usage: "the base's session: an `ID`, or \"last\" (repeatable)"},
		{Name: "base-name", Value: Text(&b.Name), Usage: "the `name` of the base's sessions"},
		{Name: "base-label", Value: (*texts)(&b.Labels), Usage: "a matcher such as `k=v` for the base (repeatable)"},
		{Name: "base-since", Value: Text(&b.Since), Usage: "the base is from this `time`"},
		{Name: "base-until", Value: Text(&b.Until), Usage: "the base is up to this `time`"},
	}
}

// IsZero reports whether nothing was given.
func (b *Base) IsZero() bool {
	return len(b.Sessions)+len(b.Labels) == 0 && b.Name+b.Since+b.Until == ""
}

// Of returns the base's whole Spec. It has its own sessions and window. It takes the rest
// from s, but for the matchers of keys that it has its own for. Sessions that it names
// by ID are meant whatever their name and status.
func (b *Base) Of(s Spec) Spec {
	key := func(matcher string) string {
		k, _, _ := strings.Cut(strings.Replace(matcher, "!~", "=", 1), "=")
		return strings.TrimSuffix(k, "!")
	}
	s.Sessions, s.Since, s.Until = b.Sessions, b.Since, b.Until
	if b.Name != "" || len(b.Sessions) > 0 && !slices.Contains(b.Sessions, "last") {
		s.Name, s.Status = b.Name, ""
	}
	s.Labels = append(slices.DeleteFunc(slices.Clone(s.Labels), func(own string) bool {
		return slices.ContainsFunc(b.Labels, func(other string) bool { return key(own) == key(other) })
	}), b.Labels...)
	return s
}
