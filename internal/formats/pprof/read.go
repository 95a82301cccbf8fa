// Package pprof converts between pprof files and the store's profiles.
package pprof

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// ErrNotPprof means that the data is in none of the forms that pprof reads.
var ErrNotPprof = errors.New("not a pprof profile")

// These bound memory, since two bytes make a record that takes the library a hundred. The profile
// of a whole fleet has more call paths than any one recording.
const (
	maxRecords = 1 << 23
	maxParts   = 1 << 24
	maxPaths   = 1 << 24
)

// Parse reads a profile in any form that pprof does, which the caller has already
// gunzipped within a limit. fileName helps only to tell mutex from block.
func Parse(data []byte, fileName string) (p *store.Profile, err error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) { // the library would gunzip it without a limit
		return nil, ErrNotPprof
	}
	o := scan(data)
	if err := formats.Within(o.records, maxRecords, "samples, locations, functions and strings"); err != nil {
		return nil, err
	}
	if len(data) > 2*maxParts { // or else that many cannot fit
		if err := formats.Within(countParts(data), maxParts, "labels and lines"); err != nil {
			return nil, err
		}
	}
	if p, err = parseQuickly(data, o); errors.Is(err, errUnusual) {
		p, err = parseFully(data)
	}
	if err != nil {
		return nil, err
	}
	p.Kind = cmp.Or(statedKind(data), kindOf(p, fileName))
	return p, nil
}

// parseFully leaves all the reading to the library.
func parseFully(data []byte) (*store.Profile, error) {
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
	out, frames := convertHead(p)
	for i, l := range p.Location {
		l.ID = uint64(i) // the file's own IDs may be sparse
	}
	out.Samples = make([]store.Sample, len(p.Sample))
	tree, paths := formats.NewCallTree(maxPaths, len(p.Sample)), make([]formats.Path, len(p.Sample))
	var stack []formats.FrameID
	for i, s := range p.Sample {
		stack = stack[:0]
		for _, l := range slices.Backward(s.Location) {
			stack = append(stack, formats.FrameID(l.ID))
		}
		out.Samples[i] = store.Sample{Values: s.Value, Labels: labelsOf(s)}
		if paths[i], err = tree.Add(stack); err != nil {
			return nil, err
		}
	}
	link(out.Samples, paths, tree.Stacks(frames))
	return out, nil
}

func link(samples []store.Sample, paths []formats.Path, stacks formats.Stacks) {
	for i, path := range paths {
		samples[i].Stack = stacks.Of(path)
	}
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

// convertHead returns a profile with neither samples nor kind, and the frame of each location.
func convertHead(p *profile.Profile) (*store.Profile, []store.Frame) {
	out := &store.Profile{
		Duration: time.Duration(max(p.DurationNanos, 0)), DefaultType: p.DefaultSampleType,
		Period: p.Period, Comments: p.Comments, DocURL: p.DocURL, DropFrames: p.DropFrames, KeepFrames: p.KeepFrames,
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
	frames := make([]store.Frame, len(p.Location))
	for i, l := range p.Location {
		frames[i] = frameOf(l, mappings[l.Mapping])
	}
	return out, frames
}

func frameOf(l *profile.Location, mapping *store.Mapping) store.Frame {
	f := store.Frame{Mapping: mapping, Address: l.Address, Folded: l.IsFolded, Lines: make([]store.Line, len(l.Line))}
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
