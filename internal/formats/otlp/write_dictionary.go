package otlp

import (
	"encoding/hex"
	"strings"

	"github.com/profstore/profstore/store"
)

// tables is a dictionary that is being written. Equal entries have equal bytes, and so are kept once.
type tables struct {
	encoded [stackTable + 1]encoder
	indices [stackTable + 1]map[string]uint64

	frames map[*store.Frame]uint64
	stacks map[*store.Stack]uint64
}

const traceIDBytes, spanIDBytes = 16, 8

func newTables() *tables {
	t := &tables{frames: map[*store.Frame]uint64{}, stacks: map[*store.Stack]uint64{}}
	for number := uint64(mappingTable); number <= stackTable; number++ {
		if t.indices[number] = map[string]uint64{}; number != linkTable {
			t.add(number, nil)
		}
	}
	t.link(make([]byte, traceIDBytes), make([]byte, spanIDBytes)) // some readers insist on their lengths
	return t
}

func (t *tables) add(table uint64, entry []byte) uint64 {
	index, known := t.indices[table][string(entry)]
	if !known {
		index = uint64(len(t.indices[table]))
		t.indices[table][string(entry)] = index
		t.encoded[table].bytes(table, entry)
	}
	return index
}

func (t *tables) size() (bytes int) {
	for _, e := range t.encoded {
		bytes += len(e.Encoder)
	}
	return bytes
}

// valid makes a text fit for protobuf, whose readers refuse what is not UTF-8.
func valid(text string) []byte { return []byte(strings.ToValidUTF8(text, "\uFFFD")) }

func (t *tables) text(text string) uint64 { return t.add(stringTable, valid(text)) }

func (t *tables) link(trace, span []byte) uint64 {
	var e encoder
	e.bytes(linkTrace, trace)
	e.bytes(linkSpan, span)
	return t.add(linkTable, e.Encoder)
}

func stringValue(text string) []byte {
	var e encoder
	e.bytes(anyString, valid(text))
	return e.Encoder
}

func (t *tables) attribute(key string, value []byte, unit string) uint64 {
	var e encoder
	e.varint(attributeKey, t.text(key))
	e.bytes(attributeValue, value)
	e.varint(attributeUnit, t.text(unit))
	return t.add(attributeTable, e.Encoder)
}

func (t *tables) label(l store.Label) uint64 {
	if !l.Numeric {
		return t.attribute(l.Key, stringValue(l.Value), "")
	}
	var e encoder
	e.Uvarints(anyInt<<3|wireVarint, uint64(l.Number)) // even if it is 0
	return t.attribute(l.Key, e.Encoder, l.Unit)
}

func (t *tables) flag(key string) uint64 { return t.attribute(key, []byte{anyBool << 3, 1}, "") }

func (t *tables) valueType(v store.ValueType) []byte {
	var e encoder
	e.varint(valueTypeName, t.text(v.Name))
	e.varint(valueTypeUnit, t.text(v.Unit))
	return e.Encoder
}

func (t *tables) mapping(m *store.Mapping) uint64 {
	if m == nil {
		return 0
	}
	var e encoder
	var attributes []uint64
	if m.BuildID != "" {
		sort := "gnu"
		if _, err := hex.DecodeString(m.BuildID); err != nil {
			sort = "go"
		}
		attributes = append(attributes, t.label(store.Label{Key: keyBuildID + sort, Value: m.BuildID}))
	}
	for _, f := range flagsOf(m) {
		if *f.set {
			attributes = append(attributes, t.flag(keyMappingHas+f.name))
		}
	}
	e.varint(mappingStart, m.Start)
	e.varint(mappingLimit, m.Limit)
	e.varint(mappingOffset, m.Offset)
	e.varint(mappingFile, t.text(m.File))
	e.list(mappingAttributes, wireVarint, attributes)
	return t.add(mappingTable, e.Encoder)
}

func (t *tables) location(f *store.Frame) uint64 {
	if index, known := t.frames[f]; known {
		return index
	}
	var e encoder
	e.varint(locationMapping, t.mapping(f.Mapping))
	e.varint(locationAddress, f.Address)
	for _, l := range f.Lines {
		var function, line encoder
		function.varint(functionName, t.text(l.Function))
		function.varint(functionSystemName, t.text(l.SystemName))
		function.varint(functionFile, t.text(l.File))
		function.varint(functionStart, uint64(l.StartLine))
		line.varint(lineFunction, t.add(functionTable, function.Encoder))
		line.varint(lineNumber, uint64(l.Line))
		line.varint(lineColumn, uint64(l.Column))
		e.bytes(locationLines, line.Encoder)
	}
	var attributes []uint64
	if category := f.Category; category != "" {
		if category == kernelCategory {
			category = kernelFrameType
		}
		attributes = append(attributes, t.label(store.Label{Key: keyFrameType, Value: category}))
	}
	if f.Folded {
		attributes = append(attributes, t.flag(keyFolded))
	}
	e.list(locationAttributes, wireVarint, attributes)
	t.frames[f] = t.add(locationTable, e.Encoder)
	return t.frames[f]
}

func (t *tables) stack(s *store.Stack) uint64 {
	if index, known := t.stacks[s]; known {
		return index
	}
	if len(t.stacks) > 1<<18 { // they keep the symbols of every chunk alive
		clear(t.stacks)
		clear(t.frames)
	}
	var locations []uint64
	for at := s; at != nil; at = at.Caller {
		locations = append(locations, t.location(at.Frame))
	}
	var e encoder
	e.list(stackLocations, wireVarint, locations)
	t.stacks[s] = t.add(stackTable, e.Encoder)
	return t.stacks[s]
}

// identity returns the start of a sample. OTLP allows a key once, so one that repeats gets a list.
func (t *tables) identity(stack *store.Stack, labels []store.Label) []byte {
	byKey, keys := map[string][]store.Label{}, []string(nil)
	for _, l := range labels {
		if byKey[l.Key] = append(byKey[l.Key], l); len(byKey[l.Key]) == 1 {
			keys = append(keys, l.Key)
		}
	}
	var link uint64
	if trace, span := idOf(byKey[labelTrace], traceIDBytes), idOf(byKey[labelSpan], spanIDBytes); trace != nil && span != nil {
		link, byKey[labelTrace], byKey[labelSpan] = t.link(trace, span), nil, nil
	}
	var attributes []uint64
	for _, key := range keys {
		if same := byKey[key]; len(same) == 1 {
			attributes = append(attributes, t.label(same[0]))
		} else if len(same) > 1 {
			attributes = append(attributes, t.attribute(key, listValue(convert(same, store.Label.Text)), ""))
		}
	}
	var e encoder
	e.varint(sampleStack, t.stack(stack))
	e.list(sampleAttributes, wireVarint, attributes)
	e.varint(sampleLink, link)
	return e.Encoder
}

// idOf returns nil unless there is one label, which a link would give back as it is.
func idOf(labels []store.Label, size int) []byte {
	if len(labels) != 1 {
		return nil
	}
	if id, _ := hex.DecodeString(labels[0].Value); len(id) == size && isSet(id) && hex.EncodeToString(id) == labels[0].Value {
		return id
	}
	return nil
}

func listValue(texts []string) []byte {
	var items, e encoder
	for _, text := range texts {
		items.bytes(anyItem, stringValue(text))
	}
	e.bytes(anyArray, items.Encoder)
	return e.Encoder
}
