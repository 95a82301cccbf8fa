package jfr

import (
	"errors"
	"fmt"
	"unicode/utf16"
)

// A cursor walks the bytes of a record. It remembers its first failure, after which it is empty.
type cursor struct {
	rest   []byte
	err    error
	listed int // the elements of the lists that were skipped
}

var errShort = errors.New("a value reaches past the end of its record")

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.rest, c.err = nil, err
	}
}

func (c *cursor) take(n int) []byte {
	if n > len(c.rest) {
		c.fail(errShort)
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

// number reads LEB128, but for a ninth byte, which has eight bits.
func (c *cursor) number() (n uint64) {
	for i, b := range c.rest {
		if b < 0x80 || i == 8 {
			c.rest = c.rest[i+1:]
			return n | uint64(b)<<(7*i)
		}
		n |= uint64(b&0x7f) << (7 * i)
	}
	c.fail(errShort)
	return 0
}

// count reads the number of the things that follow, each of which takes at least a byte.
func (c *cursor) count() int {
	n := c.number()
	if n > uint64(len(c.rest)) {
		c.fail(errShort)
		return 0
	}
	return int(n)
}

// record reads the next record of a chunk, whose size counts itself.
func (c *cursor) record() (id classID, body cursor) {
	before := len(c.rest)
	size := c.number()
	sizeBytes := before - len(c.rest)
	if size <= uint64(sizeBytes) || size > uint64(before) {
		c.fail(fmt.Errorf("a record's size is %d, with %d bytes left", size, before))
		return 0, *c
	}
	body.rest = c.take(int(size) - sizeBytes)
	id = classID(body.number())
	return id, body
}

// The encodings of a string.
const (
	nullString = iota
	emptyString
	pooledString
	utf8String
	utf16String
	latin1String
)

// text reads a string, which may be a key of pool.
func (c *cursor) text(pool map[uint64]string) string {
	var units []uint16
	switch encoding := c.number(); encoding {
	case nullString, emptyString:
	case pooledString:
		return pool[c.number()]
	case utf8String:
		return string(c.take(c.count()))
	case utf16String:
		for range c.count() {
			units = append(units, uint16(c.number()))
		}
	case latin1String:
		for _, b := range c.take(c.count()) {
			units = append(units, uint16(b))
		}
	default:
		c.fail(fmt.Errorf("a string has the unknown encoding %d", encoding))
	}
	return string(utf16.Decode(units))
}

// maxNesting is far above what real classes and metadata have, and stops one that contains itself.
const maxNesting = 16

var errNesting = fmt.Errorf("values are nested more than %d deep", maxNesting)

// skip passes over a value. Each takes at least a byte, so the work is linear.
func (c *cursor) skip(of *class, depth int) {
	switch {
	case depth > maxNesting:
		c.fail(errNesting)
	case of.encoding == asNumber:
		c.number()
	case of.encoding == asString:
		c.text(nil)
	case of.encoding == asBytes:
		c.take(of.width)
	case len(of.fields) == 0:
		c.fail(fmt.Errorf("the class %.100q has no fields", of.name))
	default:
		for i := 0; i < len(of.fields) && c.err == nil; i++ {
			c.skipField(&of.fields[i], depth+1)
		}
	}
}

func (c *cursor) skipField(f *field, depth int) {
	n := 1
	if f.array {
		n = c.count()
		c.listed += n
	}
	for ; n > 0 && c.err == nil; n-- {
		if f.pooled {
			c.number()
		} else {
			c.skip(f.class, depth)
		}
	}
}

// field returns a cursor at a field of the value that c is at. It is empty if there is none.
func (c cursor) field(of *class, name string) *cursor {
	for i := 0; i < len(of.fields) && c.err == nil; i++ {
		if of.fields[i].name == name {
			return &c
		}
		c.skipField(&of.fields[i], 0)
	}
	return &cursor{}
}
