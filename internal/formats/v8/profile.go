package v8

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

// A Reader reads the profiles of one file, which share frames and limits. The zero value is ready.
type Reader struct {
	frames       map[string]*store.Frame // by the text of their callFrame
	nodes, links int
	events       int
}

// Count adds events towards the file's limit. A reader counts its own samples.
func (r *Reader) Count(events int) error {
	r.events += events
	return formats.Within(r.events, formats.MaxEvents, "samples and events")
}

// A Profile is the samples of one thread.
type Profile struct {
	Start float64 // in microseconds

	reader  *Reader
	chunked bool
	tree    formats.Nodes[nodeID]
	hits    []hits
	samples []sample
}

type nodeID int64

type sample struct {
	node  nodeID
	since float64 // microseconds after the start
}

// hits is a node's own count of samples, which often disagrees with the list of them.
type hits struct {
	node  nodeID
	count int64
}

// Chunked returns an empty profile, for AddChunk.
func (r *Reader) Chunked() *Profile {
	return &Profile{reader: r, chunked: true, tree: formats.Nodes[nodeID]{}}
}

// Whole reads a profile that is one object of valid JSON.
func (r *Reader) Whole(object []byte) (*Profile, error) {
	p := &Profile{reader: r, tree: formats.Nodes[nodeID]{}}
	var nodes, head, samples, deltas, timestamps []byte
	var end float64
	for key, value := range rawjson.Members(object) {
		switch string(key) {
		case "nodes":
			nodes = value
		case "head":
			head = value
		case "samples":
			samples = value
		case "timeDeltas":
			deltas = value
		case "timestamps":
			timestamps = value
		case "startTime":
			p.Start, _ = rawjson.Float(value)
		case "endTime":
			end, _ = rawjson.Float(value)
		}
	}
	if err := cmp.Or(p.readNodes(nodes), p.readHead(head), p.readSamples(samples)); err != nil {
		return nil, err
	}
	if head != nil { // that format has these two in seconds, and sometimes whole ones
		p.Start, end = p.Start*1e6, end*1e6
	}
	switch {
	case rawjson.Len(deltas) > 0:
		return p, p.readTimes(0, "timeDeltas", deltas, addDelta)
	case rawjson.Len(timestamps) > 0:
		first, _ := rawjson.Next(rawjson.First(timestamps))
		p.Start, _ = rawjson.Float(first)
		return p, p.readTimes(0, "timestamps", timestamps, func(_, at float64) float64 { return at - p.Start })
	}
	for i := range p.samples {
		p.samples[i].since = max(0, end-p.Start) * float64(i) / float64(len(p.samples))
	}
	return p, nil
}

// AddChunk reads the data of a ProfileChunk event, which is valid JSON.
func (p *Profile) AddChunk(data []byte) error {
	part, first := rawjson.Member(data, "cpuProfile"), len(p.samples)
	if err := cmp.Or(p.readNodes(rawjson.Member(part, "nodes")), p.readSamples(rawjson.Member(part, "samples"))); err != nil {
		return err
	}
	return p.readTimes(first, "timeDeltas", rawjson.Member(data, "timeDeltas"), addDelta)
}

// Elapsed returns the microseconds from the start to the last sample so far.
func (p *Profile) Elapsed() float64 {
	if len(p.samples) == 0 {
		return 0
	}
	return p.samples[len(p.samples)-1].since
}

func (p *Profile) readSamples(list []byte) error {
	n := rawjson.Len(list)
	if err := p.reader.Count(n); err != nil {
		return err
	}
	p.samples = slices.Grow(p.samples, n)
	for text := range rawjson.Elements(list) {
		id, ok := rawjson.Int(text)
		if !ok {
			return fmt.Errorf("samples[%d]: it is %.40s, and not the ID of a node", len(p.samples), text)
		}
		p.samples = append(p.samples, sample{node: nodeID(id)})
	}
	return nil
}

// readTimes gives the samples from first on their times. A delta may be negative, and is added
// as it is: to clamp it would move every later sample.
func (p *Profile) readTimes(first int, name string, list []byte, next func(last, v float64) float64) error {
	var last float64
	if first > 0 {
		last = p.samples[first-1].since
	}
	rest := rawjson.First(list)
	for i := range p.samples[first:] {
		var text []byte
		text, rest = rawjson.Next(rest)
		v, ok := rawjson.Float(text)
		if !ok {
			return fmt.Errorf("%s[%d]: it is missing or not a number, and there are %d samples", name, i, len(p.samples)-first)
		}
		last = next(last, v)
		p.samples[first+i].since = last
	}
	return nil
}

func addDelta(last, delta float64) float64 { return last + delta }

var errNoNode = errors.New("its node is not in the profile")

// AddTo adds the samples, in the order of the file.
func (p *Profile) AddTo(c *formats.Content, thread *store.Thread, clock Clock) error {
	sampling := &store.Sampling{Kind: store.CPU, Types: formats.Counted(), Interval: p.interval()}
	lost := 0
	add := func(s sample, values []int64) error {
		when, timeErr := clock.Time(p.Start + s.since)
		stack, defined, err := p.tree.Stack(s.node)
		if !defined && !p.chunked {
			err = errNoNode
		} else if !defined { // a trace's buffer is a ring, and may have lost the chunk
			lost++
		}
		c.Timeline.Samples = append(c.Timeline.Samples, store.TimedSample{Sampling: sampling, Time: when, Thread: thread, Stack: stack, Values: values})
		return cmp.Or(err, timeErr)
	}
	c.Timeline.Samples = slices.Grow(c.Timeline.Samples, len(p.samples))
	for i, s := range p.samples {
		if err := add(s, nil); err != nil {
			return fmt.Errorf("samples[%d]: %w", i, err)
		}
	}
	if len(p.samples) == 0 && !p.chunked { // it was recorded without the list
		for _, h := range p.hits {
			if err := add(sample{node: h.node}, []int64{h.count}); err != nil {
				return err
			}
		}
	}
	if lost > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("it lacks the stacks of %d of the samples of the thread %.100q, which are kept with none", lost, thread))
	}
	return nil
}

// interval returns the median time between samples, since no file states the one that was asked for.
func (p *Profile) interval() time.Duration {
	var gaps []float64
	for i := 1; i < min(len(p.samples), 10_000); i++ {
		if gap := p.samples[i].since - p.samples[i-1].since; gap > 0 && gap < 1e9 {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return time.Duration(gaps[len(gaps)/2] * float64(time.Microsecond))
}
