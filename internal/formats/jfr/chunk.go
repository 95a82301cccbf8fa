package jfr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/grafana/jfr-parser/parser/types"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// A chunk is read in passes, since constants and settings may come after the events that need them.
type chunk struct {
	*recording
	header
	offset  int // in the file
	records []byte
	classes map[classID]*class

	pools             *pools
	poolDecoders      map[*class]decoder
	strings           map[uint64]string
	names             map[nameKey]string
	constants, listed int

	hasNewTLABs, hasAllocationSamples, hasExecutionSamples bool
	live                                                   *liveSet
	events                                                 map[*class]*eventReader

	stackOf  map[types.StackTraceRef]formats.Path
	frameOf  map[types.StackFrame]formats.FrameID
	threadOf map[types.ThreadRef]*store.Thread
	labelsOf map[labelKey]labelSet
	path     []formats.FrameID // the stack that is being read
}

// outline reads a chunk's classes, and counts its events.
func (r *recording) outline(h header, file []byte, offset int) (*chunk, error) {
	data := file[offset : offset+h.size]
	classes, err := readMetadata(cursor{rest: data[h.metadataOffset:]}, r.from.Budget)
	if err != nil {
		return nil, err
	}
	c := &chunk{recording: r, header: h, offset: offset, records: data[headerBytes:], classes: classes, events: map[*class]*eventReader{}}
	return c, c.eachRecord(c.countEvent)
}

func (c *chunk) read() error {
	c.pools, c.poolDecoders, c.strings = newPools(), map[*class]decoder{}, map[uint64]string{}
	c.names = map[nameKey]string{}
	c.stackOf, c.frameOf = map[types.StackTraceRef]formats.Path{}, map[types.StackFrame]formats.FrameID{}
	c.threadOf, c.labelsOf = map[types.ThreadRef]*store.Thread{}, map[labelKey]labelSet{}
	if err := c.eachRecord(c.readCheckpoint); err != nil {
		return err
	}
	if err := c.eachRecord(c.readSetting); err != nil {
		return err
	}
	return c.eachRecord(c.readEvent)
}

// eachRecord goes by the records' sizes. The chain that links checkpoints could be a loop.
func (c *chunk) eachRecord(visit func(classID, cursor) error) error {
	for records := (cursor{rest: c.records}); len(records.rest) > 0; {
		offset := c.size - len(records.rest)
		id, body := records.record()
		err := body.err
		if err == nil {
			err = visit(id, body)
		}
		if err != nil {
			return fmt.Errorf("the record at its byte %d: %w", offset, err)
		}
	}
	return nil
}

// countEvent also finds which events there are.
func (c *chunk) countEvent(id classID, _ cursor) error {
	of := c.classes[id]
	if of == nil || id <= checkpointID {
		return nil
	}
	reader, known := c.events[of]
	if !known {
		reader = c.eventReader(of)
		c.events[of] = reader
	}
	switch {
	case reader != nil || of.name == garbageCollection:
		c.eventCount++
	case isSample(of) && (len(c.unread) < maxUnreadEvents || c.unread[of.name] > 0):
		c.unread[of.name]++
	}
	return formats.Within(c.eventCount, formats.MaxEvents, "events")
}

// maxUnreadEvents bounds the warnings about them.
const maxUnreadEvents = 16

// isSample tells a profiler's events from the JDK's many others by their name and their stack.
func isSample(of *class) bool {
	return (strings.Contains(of.name, "Sample") || strings.HasPrefix(of.name, "profiler.") || strings.HasPrefix(of.name, "datadog.")) &&
		slices.ContainsFunc(of.fields, func(f field) bool { return f.name == "stackTrace" })
}

func (c *chunk) readCheckpoint(id classID, body cursor) error {
	if id != checkpointID {
		return nil
	}
	for range 3 { // its time, duration and distance to the one before
		body.number()
	}
	body.take(1) // why it was written
	for n := body.count(); n > 0 && body.err == nil; n-- {
		id := classID(body.number())
		if c.classes[id] == nil {
			return cmp.Or(body.err, fmt.Errorf("it has constants of the unknown class %d", id))
		}
		if err := c.readPool(c.classes[id], &body); err != nil {
			return err
		}
	}
	return body.err
}

// The library holds all the stacks of a chunk, at 16 bytes a frame.
const maxListedFrames = 1 << 25

func (c *chunk) readPool(of *class, body *cursor) error {
	decode, known := c.poolDecoders[of]
	if !known {
		decode = c.pools.decoder(of)
		c.poolDecoders[of] = decode
	}
	start, listedBefore := body.rest, body.listed
	n := body.count()
	if decode != nil || of.encoding == asString || isName(of) {
		c.constants += n
		if err := c.from.Budget.Items(n); err != nil {
			return err
		}
	}
	if err := formats.Within(c.constants, formats.MaxEntries, "constants in a chunk"); err != nil {
		return err
	}
	for ; n > 0 && body.err == nil; n-- {
		if key := body.number(); of.encoding == asString {
			c.strings[key] = body.text(nil)
		} else {
			if isName(of) && len(of.fields) > 0 {
				name := body.field(of, of.fields[0].name).text(c.strings)
				c.names[nameKey{of, key}] = name[:min(len(name), maxSettingBytes)]
			}
			body.skip(of, 0)
		}
	}
	if decode == nil || body.err != nil {
		return body.err
	}
	c.listed += body.listed - listedBefore
	if err := cmp.Or(formats.Within(c.listed, maxListedFrames, "frames in the stacks of a chunk"), c.from.Budget.Bytes(16*(body.listed-listedBefore))); err != nil {
		return err
	}
	return decode(start[:len(start)-len(body.rest)])
}
