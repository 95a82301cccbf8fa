package jsonl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/profstore/profstore/internal/eventjson"
	"github.com/profstore/profstore/store"
)

// A frame is a name, or an object. Inlined lists what was inlined into it, outermost first.
type frame struct {
	position
	Category string     `json:"category,omitempty"`
	Address  uint64     `json:"address,omitempty"` // in the library's file, if it has one
	Library  string     `json:"library,omitempty"`
	BuildID  string     `json:"build_id,omitempty"`
	Inlined  []position `json:"inlined,omitempty"`
}

type position struct {
	Name   string `json:"name,omitempty"`
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Column int64  `json:"column,omitempty"`
}

func encodeFrame(f *store.Frame) (json.RawMessage, error) {
	out := frame{Category: f.Category, Address: f.Address}
	if m := f.Mapping; m != nil {
		out.Address, out.Library, out.BuildID = f.Address-m.Start+m.Offset, m.File, m.BuildID
	}
	for _, l := range slices.Backward(f.Lines) {
		out.Inlined = append(out.Inlined, position{cmp.Or(l.Function, l.SystemName), l.File, l.Line, l.Column})
	}
	if len(out.Inlined) > 0 {
		out.position, out.Inlined = out.Inlined[0], out.Inlined[1:]
	}
	if out.position == (position{Name: out.Name}) && len(f.Lines) == 1 && f.Mapping == nil && f.Address == 0 && f.Category == "" {
		return eventjson.Quote(out.Name), nil
	}
	return json.Marshal(out)
}

func decodeFrame(text json.RawMessage) (*store.Frame, error) {
	var in frame
	var err error
	switch text[0] {
	case '"':
		err = json.Unmarshal(text, &in.Name)
	case '{':
		err = decodeStrictly(text, &in)
	default:
		err = fmt.Errorf("%.40s is neither a name nor an object", text)
	}
	if err != nil {
		return nil, fmt.Errorf("a frame: %w", err)
	}
	f := &store.Frame{Category: in.Category, Address: in.Address}
	if in.position != (position{}) || len(in.Inlined) > 0 {
		for _, p := range slices.Backward(append([]position{in.position}, in.Inlined...)) {
			f.Lines = append(f.Lines, store.Line{Function: p.Name, File: p.File, Line: p.Line, Column: p.Column})
		}
	}
	if in.Library != "" || in.BuildID != "" {
		f.Mapping = &store.Mapping{File: in.Library, BuildID: in.BuildID, HasFunctions: len(f.Lines) > 0}
	}
	return f, nil
}

// maxCached bounds what a reader or writer remembers, since a stream may never end.
const maxCached = 1 << 17

// A stackCache makes the stacks of a stream share their frames and callers.
type stackCache struct {
	frames map[string]*store.Frame
	stacks map[store.Stack]*store.Stack
}

func (c *stackCache) decode(rootFirst []json.RawMessage) (stack *store.Stack, err error) {
	if c.frames == nil || len(c.stacks) > maxCached {
		*c = stackCache{map[string]*store.Frame{}, map[store.Stack]*store.Stack{}}
	}
	for _, text := range rootFirst {
		f := c.frames[string(text)]
		if f == nil {
			if f, err = decodeFrame(text); err != nil {
				return nil, err
			}
			c.frames[string(text)] = f
		}
		next := store.Stack{Frame: f, Caller: stack}
		if stack = c.stacks[next]; stack == nil {
			stack = new(next)
			c.stacks[next] = stack
		}
	}
	return stack, nil
}
