// Package speedscope reads the JSON format of the speedscope viewer, which py-spy, rbspy,
// pyinstrument and dotnet-trace write.
package speedscope

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

// Recognise reports whether data is a speedscope file, or the beginning of one.
func Recognise(data []byte) bool {
	schema, _ := rawjson.Next(rawjson.Seek(data, "$schema"))
	return bytes.Contains(schema, []byte("speedscope")) ||
		rawjson.HasKey(rawjson.Seek(data, "shared"), "frames") ||
		rawjson.HasKey(rawjson.First(rawjson.Seek(data, "profiles")), "startValue", "weights")
}

// Parse reads a speedscope file. Each of its profiles becomes a thread, with samples of the type
// "weight". The earliest begins at from.Time.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	if err := rawjson.Check(data, 0); err != nil {
		return formats.Content{}, fmt.Errorf("the speedscope file is %w", err)
	}
	p := &parser{began: from.Time, budget: from.Budget, earliest: math.Inf(1), samplings: map[string]*store.Sampling{}}
	if err := p.readFrames(rawjson.Member(rawjson.Seek(data, "shared"), "frames")); err != nil {
		return formats.Content{}, err
	}
	profiles, err := p.outline(rawjson.Seek(data, "profiles"))
	if err != nil {
		return formats.Content{}, err
	}
	for i := range profiles {
		if err := p.readProfile(&profiles[i]); err != nil {
			return formats.Content{}, fmt.Errorf("profiles[%d]: %w", i, err)
		}
	}
	stacks := p.tree.Stacks(p.frames)
	for i, path := range p.paths {
		p.Timeline.Samples[i].Stack = stacks.Of(path)
	}
	if exporter, _ := rawjson.Next(rawjson.Seek(data, "exporter")); bytes.HasPrefix(exporter, []byte(`"rbspy`)) {
		p.warnOfWaits()
	}
	return p.Content, nil
}

// warnOfWaits is for rbspy, which samples waiting threads too unless it is told otherwise, and
// writes the same file either way.
func (p *parser) warnOfWaits() {
	waits := 0
	for _, s := range p.Timeline.Samples {
		if s.Stack == nil {
			continue
		}
		method, inC := strings.CutSuffix(s.Stack.Frame.Lines[0].Function, " [c function]")
		if inC && slices.Contains([]string{"sleep", "select", "wait", "wait_readable", "accept"}, method[strings.LastIndexAny(method, "#.")+1:]) {
			waits++
		}
	}
	if 10*waits > len(p.Timeline.Samples) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%d of its %d samples are of waiting threads, and so are no CPU time; "+
			"import it with --kind wall, or record with rbspy's --on-cpu", waits, len(p.Timeline.Samples)))
	}
}

type parser struct {
	formats.Content
	began     time.Time
	budget    formats.Budget
	earliest  float64 // the least startValue that is a time, in nanoseconds
	frames    []store.Frame
	tree      *formats.CallTree
	paths     []formats.Path             // of the samples
	path      []formats.FrameID          // the stack that is being read
	samplings map[string]*store.Sampling // by unit
}

// A profile has its lists still as text.
type profile struct {
	form, unit               string
	start, end               float64
	samples, weights, events []byte

	thread   *store.Thread
	sampling *store.Sampling
	scale    int64 // what one of the file's unit is in the sampling's
}

func (p *profile) timed() bool { return p.sampling.Types[0].Unit == "nanoseconds" }

func (p *parser) readFrames(list []byte) error {
	n := rawjson.Len(list)
	if err := cmp.Or(formats.Within(n, formats.MaxEntries, "frames"), p.budget.Entries(n)); err != nil {
		return err
	}
	for frame := range rawjson.Elements(list) {
		var line store.Line
		for key, value := range rawjson.Members(frame) {
			switch string(key) {
			case "name":
				line.Function = rawjson.Text(value)
			case "file":
				line.File = rawjson.Text(value)
			case "line":
				line.Line, _ = rawjson.Int(value)
			case "col":
				line.Column, _ = rawjson.Int(value)
			}
		}
		p.frames = append(p.frames, store.Frame{Lines: []store.Line{line}})
	}
	return nil
}

// outline reads all but the profiles' lists, which it counts.
func (p *parser) outline(list []byte) (profiles []profile, err error) {
	rows := 0
	for object := range rawjson.Elements(list) {
		pr := profile{thread: &store.Thread{ID: int64(len(profiles) + 1)}}
		for key, value := range rawjson.Members(object) {
			switch string(key) {
			case "type":
				pr.form = rawjson.Text(value)
			case "name":
				pr.thread.Name = rawjson.Text(value)
			case "unit":
				pr.unit = rawjson.Text(value)
			case "startValue":
				pr.start, _ = rawjson.Float(value)
			case "endValue":
				pr.end, _ = rawjson.Float(value)
			case "samples":
				pr.samples = value
			case "weights":
				pr.weights = value
			case "events":
				pr.events = value
			}
		}
		if pr.sampling, pr.scale = p.sampling(pr.unit); pr.timed() {
			p.earliest = min(p.earliest, pr.start*float64(pr.scale))
		}
		profiles, rows = append(profiles, pr), rows+rawjson.Len(pr.samples)+rawjson.Len(pr.events)
		if err := cmp.Or(formats.Within(len(profiles), formats.MaxProfiles, "profiles"), formats.Within(rows, formats.MaxEvents, "samples and events")); err != nil {
			return nil, err
		}
	}
	if err := p.budget.Events(rows); err != nil {
		return nil, err
	}
	p.Timeline.Samples, p.tree = make([]store.TimedSample, 0, rows), formats.NewCallTree(formats.MaxPaths, rows)
	p.tree.Budget = p.budget
	return profiles, nil
}

// sampling returns what weights in a unit are stored as, and the factor to that.
func (p *parser) sampling(unit string) (*store.Sampling, int64) {
	if unit == "" || unit == "none" {
		unit = "count"
	}
	unit, scale := store.ValueType{Unit: unit}.Base()
	if p.samplings[unit] == nil {
		p.samplings[unit] = &store.Sampling{Kind: store.CPU, Types: []store.ValueType{{Name: "weight", Unit: unit}}}
		if unit == "bytes" {
			p.samplings[unit].Kind = "memory"
		}
	}
	return p.samplings[unit], scale
}

func (p *parser) readProfile(pr *profile) error {
	switch pr.form {
	case "sampled":
		return p.readSampled(pr)
	case "evented":
		return p.readEvented(pr)
	}
	return fmt.Errorf("its type is %.40q, and not sampled or evented", pr.form)
}

var errOverflow = fmt.Errorf("%w: the weights add up to more than 64 bits hold", store.ErrOverflow)

// add adds a sample that lies so far into its profile.
func (p *parser) add(pr *profile, path formats.Path, offset, weight int64) error {
	when := p.began
	if pr.timed() {
		since := pr.start*float64(pr.scale) - p.earliest
		if !(since < 1<<62) {
			return errors.New("its startValue is more than a century after another profile's")
		}
		when = when.Add(time.Duration(math.Round(since))).Add(time.Duration(offset))
	}
	p.Timeline.Samples = append(p.Timeline.Samples, store.TimedSample{Sampling: pr.sampling, Time: when, Thread: pr.thread, Values: []int64{weight}})
	p.paths = append(p.paths, path)
	return nil
}

func (p *parser) frame(index []byte) (formats.FrameID, error) {
	i, ok := rawjson.Int(index)
	if !ok || i < 0 || i >= int64(len(p.frames)) {
		return 0, fmt.Errorf("its frame is number %.40s, and there are %d to choose from", cmp.Or(string(index), "null"), len(p.frames))
	}
	return formats.FrameID(i), nil
}
