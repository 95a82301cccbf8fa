package firefox

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func (w *writer) addMarker(m *store.Marker) {
	t := &w.thread(m.Thread).Markers
	t.Name.add(w.strings.index(m.Name))
	t.Start.add(w.offset(m.Start))
	t.End.add(w.offset(m.End))
	t.Phase.add(float64(m.Phase))
	t.Category.add(w.category(m.Category))
	t.Data = append(t.Data, w.payload(m))
	t.Length++
}

func hasAttr(m *store.Marker, key string) bool {
	return slices.ContainsFunc(m.Attrs, func(a markers.Attr) bool { return a.Key == key })
}

// typeName returns the name that a marker's type has in the file, and declares it if it is
// new. A name stands for one schema there, so a second version becomes "Name (2)". So does
// a program's own type that the Profiler would take for one of Firefox's.
func (w *writer) typeName(m *store.Marker) string {
	if name, ok := w.typeNames[m.Type.ID()]; ok || m.Type == nil {
		return name
	}
	own := m.Type.Name()
	known, reserved := builtins[own]
	name, isBuiltin := own, reserved && hasAttr(m, known.mark)
	if !isBuiltin && (reserved || w.nameUses[own] > 0) {
		for w.nameUses[own] = max(w.nameUses[own], 1); w.nameUses[name] > 0; {
			w.nameUses[own]++
			name = fmt.Sprintf("%s (%d)", own, w.nameUses[own])
		}
	}
	if !isBuiltin || len(m.Type.Schema().Locations) > 0 && !slices.ContainsFunc(w.Meta.Schemas, declares(name)) {
		w.Meta.Schemas = append(w.Meta.Schemas, writeSchema(name, m.Type))
	}
	w.nameUses[name] = max(w.nameUses[name], 1)
	w.typeNames[m.Type.ID()] = name
	return name
}

func declares(name string) func(json.RawMessage) bool {
	return func(schema json.RawMessage) bool {
		return string(rawjson.Member(schema, "name")) == string(encode(name))
	}
}

func (w *writer) payload(m *store.Marker) json.RawMessage {
	var text []byte
	key := func(key string) { text = append(append(append(text, ','), encode(key)...), ':') }
	float := func(v float64) { text = strconv.AppendFloat(text, v, 'f', -1, 64) }

	name := w.typeName(m)
	if name != "" {
		key("type")
		text = append(text, encode(name)...)
	}
	known := builtins[name]
	for _, a := range m.Attrs {
		key(escapeKey(a.Key))
		switch format := m.Type.Field(a.Key).Format; {
		case isIndexed(format) || slices.Contains(known.indexed, a.Key):
			float(w.strings.index(a.Value.String()))
		case a.Value.Kind() == markers.KindDuration && slices.Contains(known.times, a.Key):
			float(w.offset(m.Time().Add(time.Duration(a.Value.Int64()))))
		default:
			text = a.Value.AppendJSON(text, format)
		}
	}
	if name == "Network" && !hasAttr(m, "URI") { // it was redacted, and the Profiler needs one
		text = append(text, `,"URI":""`...)
	}
	if m.Stack != nil {
		key("cause")
		text = fmt.Appendf(text, `{"time":%v,"stack":%.0f}`, w.offset(m.Time()), w.stack(m.Stack))
	}
	if text == nil {
		return nil
	}
	text[0] = '{'
	return append(text, '}')
}
