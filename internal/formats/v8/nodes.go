package v8

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

// readNodes reads a list of nodes. Those of a file name their children, and those of a chunk
// their parent.
func (p *Profile) readNodes(list []byte) error {
	if err := p.reader.countNodes(rawjson.Len(list)); err != nil {
		return err
	}
	i := 0
	for object := range rawjson.Elements(list) {
		if err := p.readNode(object); err != nil {
			return fmt.Errorf("nodes[%d]: %w", i, err)
		}
		i++
	}
	return nil
}

func (r *Reader) countNodes(n int) error {
	r.nodes += n
	return formats.Within(r.nodes, formats.MaxEntries, "nodes")
}

func (p *Profile) readNode(object []byte) error {
	var id, parent, children, callFrame, hitCount []byte
	for key, value := range rawjson.Members(object) {
		switch string(key) {
		case "id":
			id = value
		case "parent":
			parent = value
		case "children":
			children = value
		case "callFrame":
			callFrame = value
		case "hitCount":
			hitCount = value
		}
	}
	self, ok := rawjson.Int(id)
	if !ok {
		return errors.New("its id is missing or not a whole number")
	}
	count, _ := rawjson.Int(hitCount)
	p.define(nodeID(self), p.reader.frame(callFrame), count)
	if caller, ok := rawjson.Int(parent); ok {
		p.tree.Link(nodeID(caller), nodeID(self))
	}
	p.reader.links += rawjson.Len(children)
	if err := formats.Within(p.reader.links, formats.MaxEntries, "children of nodes"); err != nil {
		return err
	}
	for text := range rawjson.Elements(children) {
		child, ok := rawjson.Int(text)
		if !ok {
			return fmt.Errorf("a child is %.40s, and not the ID of a node", text)
		}
		p.tree.Link(nodeID(self), nodeID(child))
	}
	return nil
}

func (p *Profile) define(id nodeID, frame *store.Frame, hitCount int64) {
	if frame.Lines[0].Function == "(root)" { // it is no call
		frame = nil
	}
	if p.tree.Define(id, frame); hitCount > 0 {
		p.hits = append(p.hits, hits{id, hitCount})
	}
}

// frame reads where a function begins, in lines and columns that count from 0.
func (r *Reader) frame(callFrame []byte) *store.Frame {
	if frame := r.frames[string(callFrame)]; frame != nil {
		return frame
	}
	var line store.Line
	for key, value := range rawjson.Members(callFrame) {
		setPlace(&line, string(key), value, 1)
	}
	if r.frames == nil {
		r.frames = map[string]*store.Frame{}
	}
	frame := newFrame(line)
	r.frames[string(callFrame)] = frame
	return frame
}

// setPlace reads a member of a call frame. shift makes its positions count from 1.
func setPlace(line *store.Line, key string, value []byte, shift int64) {
	position := func() int64 {
		if n, ok := rawjson.Int(value); ok {
			return max(0, n+shift)
		}
		return 0
	}
	switch key {
	case "functionName":
		line.Function = rawjson.Text(value)
	case "url":
		line.File = rawjson.Text(value)
	case "lineNumber":
		line.Line = position()
	case "columnNumber":
		line.Column = position()
	}
}

func newFrame(line store.Line) *store.Frame {
	frame := &store.Frame{Category: "JavaScript"}
	switch line.Function {
	case "(idle)":
		frame.Category = "Idle"
	case "(program)":
		frame.Category = "Other"
	case "(garbage collector)":
		frame.Category = "GC / CC"
	}
	line.Function, line.StartLine = cmp.Or(line.Function, "(anonymous)"), line.Line
	frame.Lines = []store.Line{line}
	return frame
}

// readHead reads the format before 2016, which v8-profiler still writes: nodes inside nodes.
func (p *Profile) readHead(object []byte) error {
	if object == nil {
		return nil
	}
	if err := p.reader.countNodes(bytes.Count(object, []byte("{"))); err != nil {
		return err
	}
	_, _, err := p.readNested(object)
	return err
}

// readNested reads the node that begins data, and returns what follows it. To split children off
// first would walk each node once for every ancestor. Valid JSON limits the depth.
func (p *Profile) readNested(data []byte) (id nodeID, rest []byte, err error) {
	if rest = rawjson.Enter(data, '{'); rest == nil {
		return 0, nil, errors.New("head: a node is not an object")
	}
	var line store.Line
	var children []nodeID
	var own, callFrame, hitCount, key, value []byte
	for key, rest = rawjson.Next(rest); key != nil; key, rest = rawjson.Next(rest) {
		if list := rawjson.First(rest); string(key) == `"children"` && list != nil {
			if children, rest, err = p.readChildren(list); err != nil {
				return 0, nil, err
			}
			continue
		}
		switch value, rest = rawjson.Next(rest); rawjson.Text(key) {
		case "id":
			own = value
		case "hitCount":
			hitCount = value
		case "callFrame": // in the format's last months
			callFrame = value
		default:
			setPlace(&line, rawjson.Text(key), value, 0)
		}
	}
	frame := newFrame(line)
	if callFrame != nil {
		frame = p.reader.frame(callFrame)
	}
	n, ok := rawjson.Int(own)
	if id = nodeID(n); !ok { // a profile with no list of samples needs none
		id = nodeID(-len(p.tree) - 1)
	}
	count, _ := rawjson.Int(hitCount)
	p.define(id, frame, count)
	for _, child := range children {
		p.tree.Link(id, child)
	}
	rest, _ = rawjson.Leave(rest)
	return id, rest, nil
}

func (p *Profile) readChildren(list []byte) (children []nodeID, rest []byte, err error) {
	for {
		if rest, closed := rawjson.Leave(list); closed {
			return children, rest, nil
		}
		var child nodeID
		if child, list, err = p.readNested(list); err != nil {
			return nil, nil, err
		}
		children = append(children, child)
	}
}
