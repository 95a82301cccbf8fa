package events

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A MarkerFilter narrows markers by what the store's index does not know.
type MarkerFilter struct {
	Name        string
	MinDuration time.Duration
	MaxDuration time.Duration  // which is left out; 0 for none
	Types       []string       // any of these, if there are some
	Fields      []FieldMatcher // all of these
	Failed      bool           // only what conventions.Failed accepts
	Text        string         // in the name, the category or any value, whatever its case
	// Shown, if set, returns the text that the reader sees of a marker. Text is looked for in that too.
	Shown func(*store.Marker) string

	start      time.Time
	incomingID string
}

// Accepts reports whether m passes. start is its other half, if it is an end that has one.
func (f *MarkerFilter) Accepts(m, start *store.Marker) bool {
	d, lasts := MarkerDuration(m)
	return (f.Name == "" || m.Name == f.Name) && f.acceptsLength(d) && (lasts || f.MaxDuration == 0) &&
		(f.Types == nil || slices.Contains(f.Types, m.Type.Name())) &&
		(f.start.IsZero() || m.Start.Equal(f.start)) && (f.incomingID == "" || f.hasIncomingID(m)) && (!f.Failed || conventions.Failed(m.Attrs)) &&
		!slices.ContainsFunc(f.Fields, func(field FieldMatcher) bool { return !field.accepts(m, start) }) &&
		(f.Text == "" || f.mentions(m) || f.mentions(start) || f.Shown != nil && f.isIn(f.Shown(m)))
}

// LooksAtStarts reports whether an end may pass for what its start holds.
func (f *MarkerFilter) LooksAtStarts() bool { return f.Text != "" || len(f.Fields) > 0 }

func (f *MarkerFilter) acceptsLength(d time.Duration) bool {
	return (f.MinDuration == 0 || d >= f.MinDuration) && (f.MaxDuration == 0 || d < f.MaxDuration)
}

// LooksOnlyAtNames reports whether a summary has all that f needs.
func (f *MarkerFilter) LooksOnlyAtNames() bool {
	return !f.LooksAtStarts() && f.MinDuration == 0 && f.MaxDuration == 0 && len(f.Types) == 0 && !f.Failed
}

func (f *MarkerFilter) isIn(text string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(f.Text))
}

func (f *MarkerFilter) mentions(m *store.Marker) bool {
	return f.isIn(m.Name) || f.isIn(m.Category) || slices.ContainsFunc(m.Attrs, func(a markers.Attr) bool { return f.isIn(a.Value.String()) })
}

func (f *MarkerFilter) hasIncomingID(m *store.Marker) bool {
	return slices.ContainsFunc(m.Attrs, func(a markers.Attr) bool {
		return a.Key == conventions.TraceID && strings.EqualFold(a.Value.String(), f.incomingID) || a.Key == conventions.RequestID && a.Value.String() == f.incomingID
	})
}

// Attr returns the value of a marker's attribute.
func Attr(m *store.Marker, key string) (markers.Value, bool) {
	for _, a := range m.Attrs {
		if a.Key == key {
			return a.Value, true
		}
	}
	return markers.Value{}, false
}

// A FieldMatcher tests one attribute. One that is absent has the empty value.
type FieldMatcher struct {
	key, operator, text string
	pattern             *regexp.Regexp
	number              float64
	isNumber, isTime    bool
}

// ParseFieldMatcher parses a key, an operator and a value, as in status>=500 or path=~/cart/.*.
func ParseFieldMatcher(text string) (f FieldMatcher, err error) {
	at := strings.IndexAny(text, "=!<>")
	operators := []string{"=~", "!~", "!=", "<=", ">=", "=", "<", ">"}
	i := slices.IndexFunc(operators, func(op string) bool { return at >= 0 && strings.HasPrefix(text[at:], op) })
	if i < 0 || strings.TrimSpace(text[:at]) == "" {
		return f, fmt.Errorf("%q: write a key, one of = != =~ !~ < <= > >=, and a value, as in status>=500", text)
	}
	f = FieldMatcher{key: strings.TrimSpace(text[:at]), operator: operators[i], text: strings.TrimSpace(text[at+len(operators[i]):])}
	if f.number, err = strconv.ParseFloat(f.text, 64); err == nil {
		f.isNumber = true
	} else if d, err := time.ParseDuration(f.text); err == nil {
		f.number, f.isNumber, f.isTime = float64(d), true, true
	}
	switch {
	case strings.HasSuffix(f.operator, "~"):
		if _, err = regexp.Compile(f.text); err == nil { // alone first, so that an error quotes the user's own text
			f.pattern, err = regexp.Compile("^(?s:" + f.text + ")$")
		}
		return f, err
	case strings.ContainsAny(f.operator, "<>") && !f.isNumber:
		return f, fmt.Errorf("%q: %s needs a number, or a length of time such as 100ms", text, f.operator)
	}
	return f, nil
}

// Key returns the key that f tests.
func (f FieldMatcher) Key() string { return f.key }

func (f FieldMatcher) String() string { return f.key + f.operator + f.text }

func (f *FieldMatcher) accepts(m, start *store.Marker) bool {
	v, ok := Attr(m, f.key)
	if !ok {
		v, _ = Attr(start, f.key)
	}
	negated := f.operator[0] == '!'
	if f.pattern != nil {
		return f.pattern.MatchString(v.String()) != negated
	}
	n, numeric := v.Float64()
	if unit := m.Type.Field(f.key).Format.Unit(); f.isTime && v.Kind() != markers.KindDuration {
		n, numeric = n*float64(unit), numeric && unit != 0
	}
	numeric = numeric && f.isNumber
	if f.operator == "=" || negated {
		// Two IDs may be the same as floats.
		exact := (v.Kind() == markers.KindInt || v.Kind() == markers.KindUint) && !f.isTime
		return (v.String() == f.text || numeric && !exact && n == f.number) != negated
	}
	return numeric && strings.ContainsRune(f.operator, []rune{'<', '=', '>'}[cmp.Compare(n, f.number)+1])
}
