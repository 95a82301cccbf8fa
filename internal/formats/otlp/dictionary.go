package otlp

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store"
)

// A dictionary has the tables that all the profiles of a request share, in the store's types.
type dictionary struct {
	budget  formats.Budget
	failure error // the first, after which nothing more is read

	strings    []string
	attributes []store.Label
	links      [][]store.Label
	mappings   []*store.Mapping
	functions  []store.Line
	frames     []store.Frame
	stacks     []*store.Stack

	indices   []uint64     // scratch
	lines     []store.Line // room for those of many frames
	items     int          // lines and labels so far
	textBytes int          // of the attributes that were made into text
}

const (
	maxItems     = 1 << 24
	maxTextBytes = 256 << 20
)

func (d *dictionary) open(data []byte, what string) message {
	return message{d: wire.NewDecoder(data), what: what, failure: &d.failure}
}

func (d *dictionary) fail(err error) {
	if d.failure == nil {
		d.failure = err
	}
}

func (d *dictionary) spendItems(n int) {
	d.items += n
	d.fail(cmp.Or(formats.Within(d.items, maxItems, "labels and lines"), d.budget.Items(n)))
}

// entry looks up an index that m holds. 0 means "none" even in a table that was left out.
func entry[T any](m *message, table []T, name string, index uint64) (none T) {
	if index < uint64(len(table)) {
		return table[index]
	}
	if index != 0 && *m.failure == nil {
		*m.failure = fmt.Errorf("%s has the index %d into the dictionary's %s, whose length is %d", m.what, int64(index), name, len(table))
	}
	return none
}

// text reads an index, and returns its string.
func (d *dictionary) text(m *message) string { return entry(m, d.strings, "string_table", m.varint()) }

// eachAttribute reads a list of indices, and passes on their attributes.
func (d *dictionary) eachAttribute(m *message, use func(store.Label)) {
	d.indices = m.list(d.indices[:0], wireVarint)
	for _, index := range d.indices {
		if l := entry(m, d.attributes, "attribute_table", index); l.Key != "" {
			use(l)
		}
	}
}

// read takes the tables in the order in which they refer to each other.
func (d *dictionary) read(data []byte) {
	tables := d.split(data)
	d.strings = convert(tables[stringTable], func(b []byte) string { return string(b) })
	if len(d.strings) > 0 && d.strings[0] != "" {
		d.fail(errors.New("the dictionary's string_table does not start with the empty string"))
	}
	d.attributes = convert(tables[attributeTable], d.readAttribute)
	d.links = convert(tables[linkTable], d.readLink)
	d.mappings = convert(tables[mappingTable], d.readMapping)
	d.functions = convert(tables[functionTable], d.readFunction)
	d.frames = convert(tables[locationTable], d.readLocation)
	d.readStacks(tables[stackTable])
}

func convert[From, To any](all []From, one func(From) To) []To {
	out := make([]To, len(all))
	for i, from := range all {
		out[i] = one(from)
	}
	return out
}

// split counts the entries before it keeps any, since two bytes make one.
func (d *dictionary) split(data []byte) (tables [stackTable + 1][][]byte) {
	var counts [len(tables)]int
	total := 0
	for m := d.open(data, "the dictionary"); m.next(); m.skip() {
		if m.number <= stackTable {
			counts[m.number]++
			total++
		}
	}
	d.fail(cmp.Or(formats.Within(total, formats.MaxEntries, "entries in the dictionary"), d.budget.Entries(total)))
	for m := d.open(data, "the dictionary"); m.next(); {
		if m.number > stackTable {
			m.skip()
			continue
		}
		if tables[m.number] == nil {
			tables[m.number] = make([][]byte, 0, counts[m.number])
		}
		tables[m.number] = append(tables[m.number], m.bytes())
	}
	return tables
}

func (d *dictionary) readLink(data []byte) (labels []store.Label) {
	var ids [linkSpan + 1][]byte
	for m := d.open(data, "a link"); m.next(); {
		if m.number <= linkSpan {
			ids[m.number] = m.bytes()
		} else {
			m.skip()
		}
	}
	for number, key := range [...]string{linkTrace: labelTrace, linkSpan: labelSpan} {
		if isSet(ids[number]) {
			labels = append(labels, store.Label{Key: key, Value: hex.EncodeToString(ids[number])})
		}
	}
	return labels
}

// isSet reports whether an ID is valid, which one of all zeros is not.
func isSet(id []byte) bool { return slices.ContainsFunc(id, func(b byte) bool { return b != 0 }) }

func (d *dictionary) readMapping(data []byte) *store.Mapping {
	var out store.Mapping
	var buildIDs [3]string // the best first
	for m := d.open(data, "a mapping"); m.next(); {
		switch m.number {
		case mappingStart:
			out.Start = m.varint()
		case mappingLimit:
			out.Limit = m.varint()
		case mappingOffset:
			out.Offset = m.varint()
		case mappingFile:
			out.File = d.text(&m)
		case mappingAttributes:
			d.eachAttribute(&m, func(l store.Label) {
				if i := slices.Index([]string{keyBuildID + "gnu", keyBuildID + "go", keyBuildID + "htlhash"}, l.Key); i >= 0 {
					buildIDs[i] = l.Value
				} else if what, found := strings.CutPrefix(l.Key, keyMappingHas); found {
					for _, flag := range flagsOf(&out) {
						*flag.set = *flag.set || flag.name == what && l.Value == "true"
					}
				}
			})
		default:
			m.skip()
		}
	}
	if out.BuildID = cmp.Or(buildIDs[:]...); out == (store.Mapping{}) {
		return nil
	}
	return &out
}

type mappingFlag struct {
	name string
	set  *bool
}

func flagsOf(m *store.Mapping) []mappingFlag {
	return []mappingFlag{{"functions", &m.HasFunctions}, {"filenames", &m.HasFilenames}, {"line_numbers", &m.HasLineNumbers}, {"inline_frames", &m.HasInlineFrames}}
}

func (d *dictionary) readFunction(data []byte) (f store.Line) {
	for m := d.open(data, "a function"); m.next(); {
		switch m.number {
		case functionName:
			f.Function = d.text(&m)
		case functionSystemName:
			f.SystemName = d.text(&m)
		case functionFile:
			f.File = d.text(&m)
		case functionStart:
			f.StartLine = int64(m.varint())
		default:
			m.skip()
		}
	}
	return f
}

func (d *dictionary) readLocation(data []byte) (f store.Frame) {
	if d.lines = d.lines[len(d.lines):]; cap(d.lines) < 4 {
		d.lines = make([]store.Line, 0, 64)
	}
	for m := d.open(data, "a location"); m.next(); {
		switch m.number {
		case locationMapping:
			f.Mapping = entry(&m, d.mappings, "mapping_table", m.varint())
		case locationAddress:
			f.Address = m.varint()
		case locationLines:
			d.spendItems(1)
			d.lines = append(d.lines, d.readLine(m.bytes()))
		case locationAttributes:
			d.eachAttribute(&m, func(l store.Label) {
				if f.Folded = f.Folded || l.Key == keyFolded && l.Value == "true"; l.Key == keyFrameType {
					f.Category = l.Value
				}
			})
		default:
			m.skip()
		}
	}
	if f.Lines = slices.Clip(d.lines); f.Category == kernelFrameType {
		f.Category = kernelCategory
	}
	return f
}

func (d *dictionary) readLine(data []byte) (l store.Line) {
	var line, column int64
	for m := d.open(data, "a line"); m.next(); {
		switch m.number {
		case lineFunction:
			l = entry(&m, d.functions, "function_table", m.varint())
		case lineNumber:
			line = int64(m.varint())
		case lineColumn:
			column = int64(m.varint())
		default:
			m.skip()
		}
	}
	l.Line, l.Column = line, column
	return l
}

func (d *dictionary) readStacks(table [][]byte) {
	if len(d.frames) == 0 {
		d.frames = make([]store.Frame, 1) // for the index 0
	}
	tree := formats.NewCallTree(formats.MaxPaths, len(table))
	tree.Budget = d.budget
	var rootFirst []formats.FrameID
	paths := convert(table, func(data []byte) formats.Path {
		m := d.open(data, "a stack")
		for d.indices = d.indices[:0]; m.next(); {
			if m.number == stackLocations {
				d.indices = m.list(d.indices, wireVarint)
				d.fail(formats.CheckDepth(len(d.indices)))
			} else {
				m.skip()
			}
		}
		rootFirst = rootFirst[:0]
		for _, index := range slices.Backward(d.indices) {
			if index >= uint64(len(d.frames)) {
				entry(&m, d.frames, "location_table", index)
				return 0
			}
			rootFirst = append(rootFirst, formats.FrameID(index))
		}
		path, err := tree.Add(rootFirst)
		d.fail(err)
		return path
	})
	if d.failure == nil {
		d.stacks = convert(paths, tree.Stacks(d.frames).Of)
	}
}
