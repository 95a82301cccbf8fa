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

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/pprofconv"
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
func Parse(data []byte, fileName string) (*store.Profile, error) {
	return ParseFrom(data, formats.Source{Name: fileName})
}

// ParseFrom is Parse within a budget. The caller answers for the profile's [Records].
func ParseFrom(data []byte, from formats.Source) (p *store.Profile, err error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) { // the library would gunzip it without a limit
		return nil, ErrNotPprof
	}
	if isCountingText(data) || statedKind(data) != "" {
		data = formats.Tidy(data)
	}
	o := scan(data)
	if err := formats.Within(o.records, maxRecords, "samples, locations, functions and strings"); err != nil {
		return nil, err
	}
	if len(data) > 2*maxParts || from.Budget != nil { // a smaller file cannot have too many
		parts := countParts(data)
		if err := cmp.Or(formats.Within(parts, maxParts, "labels and lines"), from.Budget.Items(parts)); err != nil {
			return nil, err
		}
	}
	if p, err = parseQuickly(data, o, from.Budget); errors.Is(err, errUnusual) {
		p, err = parseFully(data, o, from.Budget)
	}
	if err != nil && o.sampleTypes > 0 && !errors.Is(err, store.ErrTooLarge) {
		if mended, ok := numberFunctions(data); ok {
			return ParseFrom(mended, from)
		}
	}
	if err != nil {
		return nil, err
	}
	p.Kind = cmp.Or(statedKind(data), KindOf(p, from.Name))
	if p.DefaultType == "" && isMixed(p) {
		p.DefaultType = string(p.Kind)
	}
	return p, nil
}

// parseFully leaves all the reading to the library.
func parseFully(data []byte, o outline, budget formats.Budget) (*store.Profile, error) {
	// The library allocates for each location of each sample. In a legacy form, each may be a new one.
	err := budget.Items(o.sampleBytes / 2)
	if o.sampleTypes == 0 {
		err = budget.Entries(len(data) / 8)
	}
	if err != nil {
		return nil, err
	}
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
	if o.sampleTypes == 0 {
		applyComments(p, data)
	}
	out, frames := pprofconv.Header(p)
	for i, l := range p.Location {
		l.ID = uint64(i) // the file's own IDs may be sparse
	}
	out.Samples = make([]store.Sample, len(p.Sample))
	tree, paths := formats.NewCallTree(maxPaths, len(p.Sample)), make([]formats.Path, len(p.Sample))
	tree.Budget = budget
	var stack []formats.FrameID
	for i, s := range p.Sample {
		stack = stack[:0]
		for _, l := range slices.Backward(s.Location) {
			stack = append(stack, formats.FrameID(l.ID))
		}
		out.Samples[i] = store.Sample{Values: s.Value, Labels: pprofconv.Labels(s)}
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
