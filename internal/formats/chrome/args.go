package chrome

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/markers"
)

const maxArgs = 1 << 24

// eachArg yields an event's arguments. Chrome wraps most in an object that says nothing, which is opened.
func eachArg(args []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range rawjson.Members(args) {
			if wrapper := string(key) == "data" || string(key) == "beginData" || string(key) == "endData"; wrapper && value[0] == '{' {
				for key, value := range rawjson.Members(value) {
					if !yield(key, value) {
						return
					}
				}
			} else if !yield(key, value) {
				return
			}
		}
	}
}

// countArgs checks the limits before any argument is decoded.
func (t *trace) countArgs(e *event) error {
	n := 0
	for range eachArg(e.args) {
		n++
	}
	if e.phase == 'C' { // each is a value, and the first was counted as the event
		return t.v8.Count(max(0, n-1))
	}
	t.args += n
	return formats.Within(t.args, maxArgs, "arguments of events")
}

// appendArgs adds an event's arguments. Of two with one key, as a span's halves may have, the later counts.
func (t *trace) appendArgs(attrs []markers.Attr, args []byte) []markers.Attr {
	for key, value := range eachArg(args) {
		a := markers.JSON(t.key(key), value)
		if i := slices.IndexFunc(attrs[:min(len(attrs), maxFields)], func(b markers.Attr) bool { return b.Key == a.Key }); i >= 0 {
			attrs[i] = a
		} else {
			attrs = append(attrs, a)
		}
	}
	return attrs
}

func (t *trace) key(escaped []byte) string {
	key, known := t.keys[string(escaped)]
	if !known {
		if key = rawjson.Unescape(escaped); len(t.keys) < maxTypes*maxFields {
			t.keys[string(escaped)] = key
		}
	}
	return key
}

// A trace declares no types, so each category gets one, with the keys that its events have. Past
// these limits a marker has the plain type, and a key is stored without a field.
const (
	maxTypes  = 1 << 10
	maxFields = 1 << 8
	plainType = "TraceEvent"
)

type layout struct {
	schema markers.Schema
	has    map[string]bool
	made   *markers.Type
}

func (t *trace) declareTypes() (err error) {
	layouts := map[string]*layout{}
	of := make([]*layout, len(t.Timeline.Markers))
	for i := range t.Timeline.Markers {
		m := &t.Timeline.Markers[i]
		name := cmp.Or(m.Category, plainType)
		if layouts[name] == nil && len(layouts) >= maxTypes {
			name = plainType
		}
		if layouts[name] == nil {
			layouts[name] = &layout{has: map[string]bool{}, schema: markers.Schema{
				Name: name, ChartLabel: "{marker.name}", Locations: []markers.Location{markers.MarkerChart, markers.MarkerTable},
			}}
		}
		of[i] = layouts[name]
		for _, a := range m.Attrs {
			of[i].declare(a)
		}
	}
	for i, l := range of {
		if l.made == nil {
			if l.made, err = markers.NewType(l.schema); err != nil {
				return err
			}
		}
		t.Timeline.Markers[i].Type = l.made
	}
	return nil
}

func (l *layout) declare(a markers.Attr) {
	if a.Key == "" || l.has[a.Key] || len(l.has) == maxFields {
		return
	}
	format := markers.FormatString
	if strings.Contains(strings.ToLower(a.Key), "url") { // so that an export can redact it
		format = markers.FormatURL
	}
	l.has[a.Key] = true
	l.schema.Fields = append(l.schema.Fields, markers.Field{Key: a.Key, Format: format, Searchable: true})
}
