package archive

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/internal/eventjson"
	"github.com/profstore/profstore/store"
)

// maxFrames is how many frames a batch remembers the texts of.
const maxFrames = 1 << 15

// text makes s valid UTF-8, without which engines refuse the whole file.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// addLabel joins the values of a key that repeats, since the keys of a map cannot.
func addLabel(labels map[string]string, key, value string) {
	key, value = text(key), text(value)
	if before, repeated := labels[key]; repeated {
		value = before + "," + value
	}
	labels[key] = value
}

func newSource(storeID string, s *store.SessionInfo) source {
	labels := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		addLabel(labels, key, s.Labels[key])
	}
	return source{schemaVersion, storeID, int64(s.ID), max(s.Created.UnixMicro(), 0), text(s.Name), labels}
}

func newEvent(at store.Origin, t time.Time) event { return event{int64(at.Index), t.UnixMicro()} }

func newThread(t *store.Thread) thread {
	if t == nil {
		return thread{}
	}
	return thread{text(t.Name), t.PID, t.ID}
}

func (b *batch) addSession(j *job) {
	s := j.info
	row := sessionRow{source: j.source, Revision: j.Revision, Status: s.Status.String(), Start: s.Start.UnixMicro(), Imported: s.Imported}
	if s.Status != store.Live {
		row.End = new(s.End.UnixMicro())
	}
	b.sessions.add(partitionOf(s.Name, s.Start), row, 0)
}

func (b *batch) addProfile(j *job, p *store.StoredProfile) {
	cputime.AddToProfile(p.Profile)
	at := partitionOf(j.info.Name, p.Time)
	row := sampleRow{source: j.source, event: newEvent(p.Origin, p.Time), Duration: int64(p.Duration), Kind: text(string(p.Kind))}
	for _, s := range p.Samples {
		b.addValues(at, row, p.Types, s)
	}
	// A level that has fallen to nothing needs a row, or the one before it would seem to stand.
	for i, t := range p.Types {
		if t.Mode == store.Snapshot && !slices.ContainsFunc(p.Samples, func(s store.Sample) bool { return s.Values[i] != 0 }) {
			row.setValue(t, 0)
			b.samples.add(at, row, 0)
		}
	}
}

func (b *batch) addSample(j *job, s *store.TimedSample) {
	if b.cpuTimes == nil || len(b.cpuTimes) > maxFrames {
		b.cpuTimes = cputime.Adder{}
	}
	b.cpuTimes.Add(s)
	row := sampleRow{
		source: j.source, event: newEvent(s.Origin, s.Time), thread: newThread(s.Thread),
		Duration: int64(s.Sampling.Interval), Kind: text(string(s.Sampling.Kind)),
	}
	b.addValues(partitionOf(j.info.Name, s.Time), row, s.Sampling.Types, store.Sample{Stack: s.Stack, Values: s.Values, Labels: s.Labels})
}

// addValues adds a row for each value of s that is not zero.
func (b *batch) addValues(at partition, row sampleRow, types []store.ValueType, s store.Sample) {
	if !slices.ContainsFunc(s.Values, func(v int64) bool { return v != 0 }) {
		return
	}
	row.Stack, row.Sites = b.stacks.flatten(s.Stack)
	if len(s.Labels) > 0 {
		row.SampleLabels = map[string]string{}
		for _, l := range s.Labels {
			addLabel(row.SampleLabels, l.Key, l.Text())
		}
	}
	for i, t := range types {
		if s.Values[i] != 0 {
			row.setValue(t, s.Values[i])
			b.samples.add(at, row, callBytes*(len(row.Stack)+len(row.SampleLabels)))
		}
	}
}

// setValue converts v to the finest unit, so that the rows of any hosts add up. One that would
// overflow keeps its own.
func (r *sampleRow) setValue(t store.ValueType, v int64) {
	unit, factor := t.Base()
	if v > math.MaxInt64/factor || v < math.MinInt64/factor {
		unit, factor = t.Unit, 1
	}
	r.Type, r.Unit, r.Snapshot, r.Value = text(t.Name), text(unit), t.Mode == store.Snapshot, v*factor
}

func (b *batch) addMarker(j *job, m *store.Marker) {
	data, _ := eventjson.Data(*m).MarshalJSON() // it only joins texts
	row := markerRow{
		source: j.source, event: newEvent(m.Origin, m.Time()), thread: newThread(m.Thread),
		Marker: text(m.Name), Type: text(m.Type.Name()), Category: text(m.Category), Phase: m.Phase.String(), Data: text(string(data)),
	}
	if d, known := j.duration(m); known {
		row.Duration = new(int64(d))
	}
	row.Stack, _ = b.stacks.flatten(m.Stack)
	b.markers.add(partitionOf(j.info.Name, m.Time()), row, callBytes*len(row.Stack)+len(row.Data))
}

func (b *batch) addCounter(j *job, v *store.CounterValue) {
	c := v.Counter
	b.counters.add(partitionOf(j.info.Name, v.Time), counterRow{
		source: j.source, event: newEvent(v.Origin, v.Time),
		Counter: text(c.Name), Category: text(c.Category), Unit: text(c.Unit), Value: v.Value, PID: c.PID,
	}, 0)
}

// A flattener turns stacks into lists of texts.
type flattener struct {
	known   map[*store.Frame]calls
	scratch calls
}

// calls has the name and the site of each call.
type calls struct{ names, sites []string }

// flatten returns the calls of s, root first.
func (f *flattener) flatten(s *store.Stack) (names, sites []string) {
	if f.known == nil || len(f.known) > maxFrames {
		f.known = map[*store.Frame]calls{}
	}
	names, sites = f.scratch.names[:0], f.scratch.sites[:0]
	for ; s != nil; s = s.Caller {
		c, known := f.known[s.Frame]
		if !known {
			c = callsOf(s.Frame)
			f.known[s.Frame] = c
		}
		names, sites = append(names, c.names...), append(sites, c.sites...)
	}
	slices.Reverse(names)
	slices.Reverse(sites)
	f.scratch = calls{names, sites}
	return slices.Clone(names), slices.Clone(sites)
}

// callsOf returns the calls of a frame, innermost first. A site is what folded stacks put after
// a name.
func callsOf(f *store.Frame) calls {
	c := calls{names: f.Names()}
	c.sites = make([]string, len(c.names))
	for i, name := range c.names {
		c.names[i] = text(name)
	}
	for i, l := range f.Lines {
		if l.File != "" || l.Line > 0 || l.StartLine > 0 {
			c.sites[i] = fmt.Sprintf("_[%s:%d:%d]", text(l.File), max(l.Line, 0), max(l.StartLine, 0))
		}
		if i < len(f.Lines)-1 {
			c.sites[i] += "_[i]"
		}
	}
	return c
}
