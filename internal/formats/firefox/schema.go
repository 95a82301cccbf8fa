package firefox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/markers"
)

// maxFields bounds the search for each attribute's field.
const maxFields = 1 << 10

// fieldExtras is the property of Schema.Extra that holds the unknown ones of each field.
const fieldExtras = "profstoreFields"

type schemaJSON struct {
	Name         string             `json:"name"`
	ChartLabel   string             `json:"chartLabel,omitempty"`
	TooltipLabel string             `json:"tooltipLabel,omitempty"`
	TableLabel   string             `json:"tableLabel,omitempty"`
	Description  string             `json:"description,omitempty"`
	Display      []markers.Location `json:"display"`
	Fields       []json.RawMessage  `json:"fields"`
	Data         []json.RawMessage  `json:"data,omitempty"` // Gecko's fields, with static rows among them

	// Stored is the type itself, since an export may rename it and has to join its static rows.
	Stored []byte `json:"profstoreType,omitempty"`
}

var schemaKeys = []string{"name", "chartLabel", "tooltipLabel", "tableLabel", "description", "display", "fields", "data", "profstoreType"}

type fieldJSON struct {
	Key        string          `json:"key"`
	Label      string          `json:"label,omitempty"`
	Format     json.RawMessage `json:"format"` // a name, or an object for a table
	Searchable bool            `json:"searchable,omitempty"`
	Hidden     bool            `json:"hidden,omitempty"`
	Value      json.RawMessage `json:"value,omitempty"` // of a static row
}

var fieldKeys = []string{"key", "label", "format", "searchable", "hidden", "value"}

// properties are the members of a JSON object.
type properties map[string]json.RawMessage

func propertiesExcept(object []byte, known []string) properties {
	rest := properties{}
	_ = json.Unmarshal(object, &rest) // anything but an object has none
	maps.DeleteFunc(rest, func(key string, _ json.RawMessage) bool { return slices.Contains(known, key) })
	return rest
}

// encode is json.Marshal for values that cannot fail.
func encode(v any) json.RawMessage {
	text, _ := json.Marshal(v)
	return text
}

// A markerType is a type as a file uses it.
type markerType struct {
	*markers.Type
	indexed map[string]bool // the keys that hold an index into the string table
}

func newMarkerType(t *markers.Type) *markerType {
	indexed := map[string]bool{}
	for _, f := range t.Schema().Fields {
		indexed[f.Key] = isIndexed(f.Format)
	}
	return &markerType{t, indexed}
}

// declare returns the types of one process by name, and offers them to the others.
func (p *parser) declare(schemas []json.RawMessage) map[string]*markerType {
	types := map[string]*markerType{}
	p.eachRow("meta.markerSchema", len(schemas), func(i int) {
		name, t, err := readSchema(schemas[i])
		if p.err = err; err == nil && t != nil && types[name] == nil {
			types[name] = newMarkerType(t)
			p.types[name] = cmp.Or(p.types[name], types[name])
		}
	})
	return types
}

// typeNamed returns a payload's type. One that has no schema gets one without locations.
func (p *parser) typeNamed(s *scope, name string) *markerType {
	if t := cmp.Or(s.types[name], p.types[name]); t != nil {
		return t
	}
	t := markers.NoPayload
	if name != "" {
		schema := markers.Schema{Name: name}
		builtins[name].declareURLs(&schema)
		t, _ = markers.NewType(schema) // it has a name, and its keys differ
	}
	p.types[name] = newMarkerType(t)
	return p.types[name]
}

// readSchema returns a type and the name that payloads know it by. It is nil if none can.
func readSchema(text []byte) (name string, t *markers.Type, err error) {
	var j schemaJSON
	if err := decode(text, &j); err != nil || j.Name == "" {
		return "", nil, err
	}
	if j.Stored != nil {
		t, err = markers.DecodeType(j.Stored)
	} else {
		t, err = j.newType(propertiesExcept(text, schemaKeys))
	}
	if n := len(t.Schema().Fields); n > maxFields {
		err = fmt.Errorf("it has %d fields, and the limit is %d", n, maxFields)
	}
	return j.Name, t, err
}

func (j *schemaJSON) newType(extra properties) (*markers.Type, error) {
	s := markers.Schema{Name: j.Name, ChartLabel: j.ChartLabel, TooltipLabel: j.TooltipLabel, TableLabel: j.TableLabel, Locations: j.Display}
	if j.Description != "" {
		s.Static = []markers.StaticRow{{Label: "Description", Value: j.Description}}
	}
	seen, ofFields := map[string]bool{}, map[string]properties{}
	for i, text := range slices.Concat(j.Fields, j.Data) {
		var f fieldJSON
		if err := decode(text, &f); err != nil {
			return nil, fmt.Errorf("field %d: %w", i, err)
		}
		if f.Key == "" {
			s.Static = append(s.Static, markers.StaticRow{Label: f.Label, Value: markers.JSON("", f.Value).Value.String()})
		} else if !seen[f.Key] {
			format := markers.Format(markers.JSON("", f.Format).Value.String())
			s.Fields = append(s.Fields, markers.Field{Key: f.Key, Label: f.Label, Format: format, Searchable: f.Searchable, Hidden: f.Hidden})
			if rest := propertiesExcept(text, fieldKeys); len(rest) > 0 {
				ofFields[f.Key] = rest
			}
			seen[f.Key] = true
		}
	}
	builtins[s.Name].declareURLs(&s)
	if len(ofFields) > 0 {
		extra[fieldExtras] = encode(ofFields)
	}
	if j.Display != nil && len(j.Display) == 0 { // meant to be drawn nowhere
		extra["display"] = encode(j.Display)
	}
	if len(extra) > 0 {
		s.Extra = string(encode(extra))
	}
	return markers.NewType(s)
}

// writeSchema returns a type's schema in the processed format, under a name.
func writeSchema(name string, t *markers.Type) json.RawMessage {
	s := t.Schema()
	extra := propertiesExcept([]byte(s.Extra), []string{fieldExtras})
	j := schemaJSON{
		Name: name, Display: s.Locations, Description: description(s.Static), Fields: []json.RawMessage{}, Stored: t.AppendSchema(nil),
		ChartLabel: escapeLabel(s.ChartLabel), TooltipLabel: escapeLabel(s.TooltipLabel), TableLabel: escapeLabel(s.TableLabel),
	}
	if len(j.Display) == 0 {
		if j.Display = []markers.Location{}; extra["display"] == nil {
			j.Display = []markers.Location{markers.MarkerChart, markers.MarkerTable}
		}
	}
	ofFields := propertiesExcept(rawjson.Member([]byte(s.Extra), fieldExtras), nil)
	for _, f := range s.Fields {
		format := json.RawMessage(f.Format)
		if !strings.HasPrefix(string(f.Format), "{") || !json.Valid(format) {
			format = encode(cmp.Or(f.Format, markers.FormatString))
		}
		field := fieldJSON{Key: escapeKey(f.Key), Label: cmp.Or(f.Label, f.Key), Format: format, Hidden: f.Hidden}
		j.Fields = append(j.Fields, propertiesExcept(ofFields[f.Key], nil).with(field))
	}
	return extra.with(j)
}

// with returns one object of these properties and those of a struct, which prevail.
func (rest properties) with(known any) json.RawMessage {
	all := properties{}
	maps.Copy(all, rest)
	maps.Copy(all, propertiesExcept(encode(known), nil))
	return encode(all)
}

// description joins static rows into the one text that the processed format has for them.
func description(rows []markers.StaticRow) string {
	var texts []string
	for _, row := range rows {
		if row.Label == "" || row.Label == "Description" {
			texts = append(texts, row.Value)
		} else {
			texts = append(texts, row.Label+": "+row.Value)
		}
	}
	return strings.Join(texts, "; ")
}
