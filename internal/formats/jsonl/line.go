// Package jsonl reads and writes timelines as one JSON object a line. docs/jsonl.md
// describes the format.
package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/eventjson"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// The values of "record".
const (
	recordSchema   = "schema"
	recordSample   = "sample"
	recordMarker   = "marker"
	recordCounter  = "counter"
	recordPause    = "pause"
	recordOverhead = "overhead"
)

// head is what every line has. Import ignores the session.
type head struct {
	Record  string          `json:"record"`
	Session store.SessionID `json:"session,omitzero"`
}

type schemaLine struct {
	head
	Name         string             `json:"name"`
	ChartLabel   string             `json:"chart_label,omitempty"`
	TooltipLabel string             `json:"tooltip_label,omitempty"`
	TableLabel   string             `json:"table_label,omitempty"`
	Locations    []markers.Location `json:"locations,omitempty"`
	Fields       []field            `json:"fields,omitempty"`
	Static       []staticRow        `json:"static,omitempty"`
	Extra        json.RawMessage    `json:"extra,omitempty"`
}

type field struct {
	Key        string         `json:"key"`
	Label      string         `json:"label,omitempty"`
	Format     markers.Format `json:"format,omitempty"`
	Searchable bool           `json:"searchable,omitempty"`
	Hidden     bool           `json:"hidden,omitempty"`
}

type staticRow struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

type sampleLine struct {
	head
	Time        moment            `json:"time,omitzero"`
	Kind        store.Kind        `json:"kind,omitempty"`
	Thread      *thread           `json:"thread,omitempty"`
	Stack       []json.RawMessage `json:"stack"`
	Value       json.RawMessage   `json:"value,omitempty"`
	Values      eventjson.Object  `json:"values,omitempty"`
	DefaultType string            `json:"default_type,omitempty"`
	Interval    nanos             `json:"interval_ns,omitempty"`
	Labels      eventjson.Object  `json:"labels,omitempty"`
}

type markerLine struct {
	head
	Time     moment            `json:"time,omitzero"`
	Name     *string           `json:"name"` // an export may have an empty one
	Type     string            `json:"type,omitempty"`
	Category string            `json:"category,omitempty"`
	Phase    *markers.Phase    `json:"phase,omitempty"`
	Duration *nanos            `json:"duration_ns,omitempty"`
	Thread   *thread           `json:"thread,omitempty"`
	Stack    []json.RawMessage `json:"stack,omitempty"`
	Data     eventjson.Object  `json:"data,omitempty"`
}

type counterLine struct {
	head
	Time        moment   `json:"time,omitzero"`
	Name        string   `json:"name"`
	Value       *float64 `json:"value"`
	Unit        string   `json:"unit,omitempty"`
	Category    string   `json:"category,omitempty"`
	Description string   `json:"description,omitempty"`
	PID         int64    `json:"pid,omitempty"`
	Changes     int64    `json:"changes,omitempty"`
}

type pauseLine struct {
	head
	Time     moment `json:"time,omitzero"`
	Duration *nanos `json:"duration_ns,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

type overheadLine struct {
	head
	Time     moment `json:"time,omitzero"`
	PID      int64  `json:"pid,omitempty"`
	Interval nanos  `json:"interval_ns"`
	Locking  nanos  `json:"locking_ns"`
	Cleaning nanos  `json:"cleaning_ns"`
	Counters nanos  `json:"counters_ns"`
	Threads  nanos  `json:"threads_ns"`
}

// decodeStrictly refuses unknown keys, since a misspelt one would lose its value silently.
func decodeStrictly[T any](text []byte, into *T) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.DisallowUnknownFields()
	err := d.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s; it takes %s", strings.TrimPrefix(wrong.Field, "head."), wrong.Value, describeType(wrong.Type.Kind()))
	}
	return err
}

func describeType(kind reflect.Kind) string {
	switch kind {
	case reflect.String, reflect.Uint8: // the latter is a phase
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "an object"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number of 64 bits"
	}
}

// A moment is RFC 3339, or Unix seconds.
type moment struct{ time.Time }

var unixSeconds = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,10})(?:\.(\d+))?$`) })

func (m *moment) UnmarshalJSON(text []byte) error {
	if parts := unixSeconds().FindSubmatch(text); parts != nil {
		// Through a float, the nanoseconds would be lost.
		seconds, _ := strconv.ParseInt(string(parts[1]), 10, 64)
		nanos, _ := strconv.ParseInt((string(parts[2]) + "000000000")[:9], 10, 64)
		m.Time = time.Unix(seconds, nanos)
		return nil
	}
	// Python's str() has a space for the T, and strftime no colon in the zone.
	for _, layout := range []string{"Z07:00", "Z0700"} {
		t, err := time.Parse(`"2006-01-02T15:04:05`+layout+`"`, strings.Replace(string(text), " ", "T", 1))
		if err == nil {
			m.Time = t
			return nil
		}
	}
	if string(text) == "null" {
		return nil
	}
	return fmt.Errorf(`the time %.40s is neither RFC 3339 with a zone, as in "2026-01-31T14:00:00Z", nor Unix seconds`, text)
}

// nanos is a duration, which may be written as a float, since it is often seconds times 1e9.
type nanos time.Duration

func (n *nanos) UnmarshalJSON(text []byte) error {
	v, _, ok := integer(text)
	if *n = nanos(v); !ok && string(text) != "null" {
		return fmt.Errorf("the duration %.40s is not a number of nanoseconds that fits 64 bits", text)
	}
	return nil
}

// integer reads a JSON number, and says whether it had to be rounded. ok is false for anything else.
func integer(text []byte) (v int64, exact, ok bool) {
	if v, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return v, true, true
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.Abs(f) >= 1<<63 {
		return 0, false, false
	}
	return int64(math.Round(f)), f == math.Round(f), true
}

// A thread is an object, or just a name or an ID.
type thread eventjson.Thread

// UnmarshalJSON reads any of the forms.
func (t *thread) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '{':
		return decodeStrictly(text, (*eventjson.Thread)(t))
	case '"':
		return json.Unmarshal(text, &t.Name)
	}
	if json.Unmarshal(text, &t.ID) != nil {
		return errors.New(`"thread" takes a name, an ID or an object`)
	}
	return nil
}
