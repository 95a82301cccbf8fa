package jfr

import (
	"fmt"
	"strconv"

	"github.com/profstore/profstore/internal/formats"
)

// A classID is valid within its chunk. Those of records that are not events are fixed.
type classID uint64

const (
	metadataID   classID = 0
	checkpointID classID = 1
)

// A class is the layout of an event, a constant or a primitive value.
type class struct {
	name     string
	encoding encoding
	width    int // of asBytes
	fields   []field
}

type encoding uint8

const (
	asFields encoding = iota
	asNumber
	asString
	asBytes
)

type field struct {
	name          string
	class         *class
	pooled, array bool // a pooled field holds the key of a constant
}

const (
	stringClass = "java.lang.String"
	frameClass  = "jdk.types.StackFrame"
)

// declare starts afresh, so that a class that is declared twice is never a mix of the two.
func (c *class) declare(name string) {
	switch *c = (class{name: name}); name {
	case "char", "short", "int", "long":
		c.encoding = asNumber
	case stringClass:
		c.encoding = asString
	case "boolean", "byte":
		c.encoding, c.width = asBytes, 1
	case "float":
		c.encoding, c.width = asBytes, 4
	case "double":
		c.encoding, c.width = asBytes, 8
	}
}

// maxMetadata limits strings and elements. The JDK has some thousands of each.
const maxMetadata = 1 << 20

// A metadataReader finds the classes in a tree of elements.
type metadataReader struct {
	cursor
	strings  []string
	elements int
	classes  map[classID]*class
}

func readMetadata(from cursor, budget formats.Budget) (map[classID]*class, error) {
	id, body := from.record()
	r := &metadataReader{cursor: body, classes: map[classID]*class{}}
	if id != metadataID {
		r.fail(fmt.Errorf("a record of class %d is in its place", id))
	}
	for range 3 { // its time, duration and serial number
		r.number()
	}
	for n := r.count(); n > 0 && r.err == nil; n-- {
		r.strings = append(r.strings, r.text(nil))
		r.limit(len(r.strings), "strings")
	}
	if r.element(nil, 0); r.err != nil {
		return nil, fmt.Errorf("its metadata: %w", r.err)
	}
	return r.classes, budget.Items(r.elements)
}

func (r *metadataReader) limit(n int, what string) {
	if err := formats.Within(n, maxMetadata, what); err != nil {
		r.fail(err)
	}
}

func (r *metadataReader) string() string {
	i := r.number()
	if i >= uint64(len(r.strings)) {
		r.fail(fmt.Errorf("a string is number %d, and there are %d to choose from", i, len(r.strings)))
		return ""
	}
	return r.strings[i]
}

// class returns the class of an ID, which a field may name before it is declared.
func (r *metadataReader) class(id string) *class {
	n, err := strconv.ParseUint(id[:min(len(id), 21)], 10, 64)
	if err != nil {
		r.fail(fmt.Errorf("a class has the ID %.40q", id))
	}
	if r.classes[classID(n)] == nil {
		r.classes[classID(n)] = &class{}
	}
	return r.classes[classID(n)]
}

func (r *metadataReader) element(parent *class, depth int) {
	r.elements++
	if r.limit(r.elements, "elements"); depth > maxNesting {
		r.fail(errNesting)
	}
	tag := r.string()
	var f field
	var id string
	for range r.count() {
		switch key, value := r.string(), r.string(); key {
		case "name":
			f.name = value
		case "id", "class":
			id = value
		case "constantPool":
			f.pooled = value == "true"
		case "dimension":
			f.array = value != "0"
		}
		if r.err != nil {
			return
		}
	}
	var declared *class
	if tag == "class" {
		declared = r.class(id)
		declared.declare(f.name)
	} else if tag == "field" && parent != nil {
		f.class = r.class(id)
		parent.fields = append(parent.fields, f)
	}
	for n := r.count(); n > 0 && r.err == nil; n-- {
		r.element(declared, depth+1)
	}
}
