// Package pprof converts between pprof files and the store's profiles.
package pprof

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/store"
)

// ErrNotPprof means that the data is in none of the forms that pprof reads.
var ErrNotPprof = errors.New("not a pprof profile")

// Parse reads a profile in any form that pprof does, which the caller has already
// gunzipped within a limit. fileName helps only to tell mutex from block.
func Parse(data []byte, fileName string) (*store.Profile, error) {
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, explain(data, err)
	}
	if len(p.SampleType) == 0 {
		return nil, explain(data, errors.New("it has no sample types"))
	}
	if err := cmp.Or(checkBinaryIsWhole(data), checkTextIsWhole(data, len(p.Sample))); err != nil {
		return nil, err
	}
	// pprof hides these frames in every report, so its answers are ours only without them.
	if err := p.RemoveUninteresting(); err != nil {
		return nil, fmt.Errorf("malformed pprof profile: %w", err)
	}
	return convert(p, fileName), nil
}

// explain names the cause of a failure, since the library reports a protobuf that is cut
// short as an unrecognised one.
func explain(data []byte, cause error) error {
	outline := scan(data)
	switch {
	case outline.sampleTypes > 0 && outline.cutShort:
		return errors.New("truncated pprof profile: it ends inside a field")
	case outline.sampleTypes > 0 && outline.strings == 0:
		return errors.New("truncated pprof profile: it has no string table")
	case outline.sampleTypes > 0:
		if _, err := profile.ParseUncompressed(data); err != nil {
			cause = err
		}
	case strings.HasSuffix(cause.Error(), bufio.ErrTooLong.Error()) && !Recognise(data),
		strings.HasSuffix(cause.Error(), "unrecognized profile format"),
		outline.strings == 0 && !strings.HasPrefix(cause.Error(), "parsing"):
		return ErrNotPprof
	}
	return fmt.Errorf("malformed or truncated pprof profile: %w", cause)
}

func convert(p *profile.Profile, fileName string) *store.Profile {
	out := &store.Profile{
		Kind: kindOf(p, fileName), Duration: time.Duration(max(p.DurationNanos, 0)), DefaultType: p.DefaultSampleType,
		Period: p.Period, Comments: p.Comments, DocURL: p.DocURL, DropFrames: p.DropFrames, KeepFrames: p.KeepFrames,
		Samples: make([]store.Sample, len(p.Sample)),
	}
	if p.TimeNanos != 0 {
		out.Time = time.Unix(0, p.TimeNanos)
	}
	if p.PeriodType != nil {
		out.PeriodType = store.ValueType{Name: p.PeriodType.Type, Unit: p.PeriodType.Unit}
	}
	for _, t := range p.SampleType {
		out.Types = append(out.Types, store.ValueType{Name: t.Type, Unit: t.Unit, Mode: modeOf(t.Type, out.Duration)})
	}
	mappings := map[*profile.Mapping]*store.Mapping{}
	for _, m := range p.Mapping {
		mappings[m] = &store.Mapping{
			File: m.File, BuildID: m.BuildID, Start: m.Start, Limit: m.Limit, Offset: m.Offset,
			HasFunctions: m.HasFunctions, HasFilenames: m.HasFilenames, HasLineNumbers: m.HasLineNumbers, HasInlineFrames: m.HasInlineFrames,
		}
		out.Mappings = append(out.Mappings, mappings[m])
	}
	tree := stackTree{nodes: make([]treeNode, 1, 8*len(p.Sample)+1), later: map[edge]uint32{}}
	for i, l := range p.Location {
		l.ID = uint64(i) // the file's own IDs may be sparse
		tree.frames = append(tree.frames, frameOf(l, mappings[l.Mapping]))
	}
	for i, s := range p.Sample {
		out.Samples[i] = store.Sample{Stack: tree.stack(s.Location), Values: s.Value, Labels: labelsOf(s)}
	}
	return out
}

func frameOf(l *profile.Location, mapping *store.Mapping) *store.Frame {
	f := &store.Frame{Mapping: mapping, Address: l.Address, Folded: l.IsFolded, Lines: make([]store.Line, len(l.Line))}
	for i, line := range l.Line {
		fn := line.Function
		f.Lines[i] = store.Line{
			Function: fn.Name, SystemName: fn.SystemName, File: fn.Filename, StartLine: fn.StartLine,
			Line: line.Line, Column: line.Column,
		}
	}
	return f
}

func labelsOf(s *profile.Sample) (labels []store.Label) {
	for key, values := range s.Label {
		for _, value := range values {
			labels = append(labels, store.Label{Key: key, Value: value})
		}
	}
	for key, numbers := range s.NumLabel {
		for i, n := range numbers {
			l := store.Label{Key: key, Numeric: true, Number: n}
			if units := s.NumUnit[key]; i < len(units) {
				l.Unit = units[i]
			}
			labels = append(labels, l)
		}
	}
	return labels
}

// A stackTree makes stacks share their callers.
type stackTree struct {
	frames []*store.Frame // by location ID
	nodes  []treeNode
	later  map[edge]uint32 // the callees after each node's first, as positions in nodes
	slab   []store.Stack
}

// Most calls have one callee, which is then found without hashing.
type treeNode struct {
	stack                   *store.Stack
	firstFrame, firstCallee uint32
}

type edge struct{ caller, frame uint32 }

func (t *stackTree) stack(leafFirst []*profile.Location) *store.Stack {
	var at uint32
	for _, l := range slices.Backward(leafFirst) {
		caller, e := &t.nodes[at], edge{at, uint32(l.ID)}
		switch {
		case caller.firstCallee == 0:
			caller.firstFrame, caller.firstCallee = e.frame, uint32(len(t.nodes))
			at = t.add(e)
		case caller.firstFrame == e.frame:
			at = caller.firstCallee
		default:
			if at = t.later[e]; at == 0 {
				at = t.add(e)
				t.later[e] = at
			}
		}
	}
	return t.nodes[at].stack
}

func (t *stackTree) add(e edge) uint32 {
	if len(t.slab) == 0 {
		t.slab = make([]store.Stack, min(len(t.nodes), 256))
	}
	t.slab[0] = store.Stack{Frame: t.frames[e.frame], Caller: t.nodes[e.caller].stack}
	t.nodes, t.slab = append(t.nodes, treeNode{stack: &t.slab[0]}), t.slab[1:]
	return uint32(len(t.nodes) - 1)
}
