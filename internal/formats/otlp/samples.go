package otlp

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

// maxTypes is the store's limit, which is checked here before a value is allocated for each.
const maxTypes = 64

// A sample is one of OTLP's, with all that was observed of one stack.
type sample struct {
	stack                     *store.Stack
	link                      uint64
	attributes, values, times []uint64
	key                       []byte
}

// A labelSet is shared by the samples that have its labels, so they compare by address.
type labelSet struct {
	labels []store.Label
	thread *store.Thread
}

// A row is a sample as the store has it, without its values.
type row struct {
	stack  *store.Stack
	labels *labelSet
	time   uint64 // or 0
}

// A table is the samples of a group.
type table struct {
	rows   []row
	values []int64 // of each row in turn
	width  int

	column, cursor int // the one that is being read, and the row that its next sample should match

	keepsTimes, hasTimes, lostTimes bool
}

// add fills in a row of an earlier column if the samples come in the same order. If they do not, the
// store adds up the rows that are alike.
func (t *table) add(r row, value int64) {
	at := t.cursor
	if t.column > 0 && at < len(t.rows) && t.rows[at] == r {
		t.cursor++
	} else {
		at, t.rows, t.values = len(t.rows), append(t.rows, r), append(t.values, make([]int64, t.width)...)
	}
	t.values[at*t.width+t.column] += value
}

func (t *table) valuesOf(row int) []int64 {
	return t.values[row*t.width : (row+1)*t.width : (row+1)*t.width]
}

// build returns an error if the group makes no sense. One that spoils the whole request is left in r.
func (r *reader) build(g *group, resource map[string]string) (Part, error) {
	p, first := g.header(), g.columns[0]
	if err := formats.Within(len(p.Types), maxTypes, "types"); err != nil {
		return Part{}, err
	}
	t := table{width: len(p.Types), keepsTimes: !slices.ContainsFunc(p.Types, func(t store.ValueType) bool { return t.Mode != store.Rate })}
	if r.spendRows(first.samples, t.width); r.failure == nil {
		t.rows, t.values = make([]row, 0, first.samples), make([]int64, 0, first.samples*t.width)
	}
	part := Part{Profiles: t.width}
	var digest maphash.Hash
	digest.SetSeed(digestSeed)
	for i, c := range g.columns {
		if i == 0 || !slices.Equal(c.labels, g.columns[i-1].labels) {
			r.labelSets = map[string]*labelSet{}
		}
		if t.column, t.cursor = i, 0; c.hasPayload {
			part.Warnings = []string{"the original payload is not kept"}
		}
		if err := r.readSamples(c, &t, first.samples); err != nil {
			return Part{}, err
		}
		_, _ = digest.Write(c.data) // it never fails
	}
	if part.Digest = digest.Sum64(); isSet(first.id) {
		part.ID = string(first.id)
	}
	if t.lostTimes {
		part.Warnings = append(part.Warnings, "timestamps are left out, since they are not dates, or belong to levels or cumulative values")
	}
	if r.failure != nil {
		return Part{}, r.failure
	} else if t.hasTimes {
		part.Timeline.Samples = r.timedSamples(p, &t, resource)
		return part, part.Timeline.Check()
	}
	p.Samples = make([]store.Sample, len(t.rows))
	for i, row := range t.rows {
		p.Samples[i] = store.Sample{Stack: row.stack, Labels: row.labels.labels, Values: t.valuesOf(i)}
	}
	if p.Kind == store.Mutex && !first.statesMode { // only the stacks tell it from block
		p.Kind = pprof.KindOf(p, r.from.Name)
	}
	part.Profile = p
	return part, p.Check()
}

func (r *reader) spendRows(n, width int) {
	const valueBytes, maxValues = 16, 1 << 26
	r.rows, r.values = r.rows+n, r.values+n*width
	r.fail(cmp.Or(formats.Within(r.rows, formats.MaxEvents, "samples"), formats.Within(r.values, maxValues, "values"),
		r.budget.Events(n), r.budget.Bytes(n*width*valueBytes)))
}

// readSamples adds a column to the table, of which so many rows have been paid for.
func (r *reader) readSamples(c *column, t *table, paid int) error {
	paid = max(paid, len(t.rows))
	for m := r.open(c.data, "a profile"); m.next(); {
		if m.number != profileSamples {
			m.skip()
			continue
		}
		s := &r.sample
		labels := r.readSample(m.bytes(), s, c)
		switch {
		case r.failure != nil:
			return r.failure
		case len(s.values)+len(s.times) == 0:
			return fmt.Errorf("a sample has neither values nor timestamps; %w", errOtherVersion)
		case len(s.values) > 0 && len(s.times) > 0 && len(s.values) != len(s.times):
			return fmt.Errorf("a sample has %d values and %d timestamps", len(s.values), len(s.times))
		}
		if most := len(t.rows) + max(len(s.times), 1); most > paid {
			r.spendRows(most-paid, t.width)
			if paid = most; r.failure != nil {
				return r.failure
			}
		}
		before := len(t.rows)
		if err := t.addSample(s, labels); err != nil {
			return err
		} else if len(t.rows) > before {
			r.spendItems(len(labels.labels))
		}
	}
	return nil
}

// addSample adds a row for each timestamp, and one for the sum of the values that have none.
func (t *table) addSample(s *sample, labels *labelSet) error {
	var sum int64
	untimed := false
	for i := range max(len(s.values), len(s.times)) {
		value := int64(1)
		if len(s.values) > 0 {
			value = int64(s.values[i])
		}
		if len(s.times) > 0 {
			if _, isDate := dateOf(s.times[i]); isDate && t.keepsTimes {
				t.add(row{s.stack, labels, s.times[i]}, value)
				t.hasTimes = true
				continue
			}
			t.lostTimes = true
		}
		if err := tally.Add(&sum, value); err != nil {
			return err
		}
		untimed = true
	}
	if untimed {
		t.add(row{s.stack, labels, 0}, sum)
	}
	return nil
}

func (r *reader) readSample(data []byte, s *sample, of *column) *labelSet {
	s.stack, s.link, s.attributes, s.values, s.times = nil, 0, s.attributes[:0], s.values[:0], s.times[:0]
	m := r.open(data, "a sample")
	for m.next() {
		switch m.number {
		case sampleStack:
			s.stack = entry(&m, r.stacks, "stack_table", m.varint())
		case sampleAttributes:
			s.attributes = m.list(s.attributes, wireVarint)
		case sampleLink:
			s.link = m.varint()
		case sampleValues:
			s.values = m.list(s.values, wireVarint)
		case sampleTimes:
			s.times = m.list(s.times, wireFixed64)
		default:
			m.skip()
		}
	}
	slices.Sort(s.attributes)
	s.key = binary.AppendUvarint(s.key[:0], s.link)
	for _, index := range s.attributes {
		s.key = binary.AppendUvarint(s.key, index)
	}
	set := r.labelSets[string(s.key)]
	if set == nil {
		set = &labelSet{labels: r.labelsOf(&m, s, of)}
		r.spendItems(len(set.labels))
		r.labelSets[string(s.key)] = set
	}
	return set
}

// labelsOf puts a sample's own labels first. They hide those of the same key from its link, profile or scope.
func (r *reader) labelsOf(m *message, s *sample, of *column) (labels []store.Label) {
	const maxLabels = 1 << 10 // as in the store
	if r.fail(formats.Within(len(s.attributes)+len(of.labels), maxLabels, "attributes of a sample")); r.failure != nil {
		return nil
	}
	for _, index := range s.attributes {
		if l := entry(m, r.attributes, "attribute_table", index); l.Key != "" {
			labels = append(labels, l)
		}
	}
	own := len(labels)
	for _, l := range slices.Concat(entry(m, r.links, "link_table", s.link), of.labels) {
		if !slices.ContainsFunc(labels[:own], func(other store.Label) bool { return other.Key == l.Key }) {
			labels = append(labels, l)
		}
	}
	return slices.Clip(labels)
}

func (r *reader) timedSamples(p *store.Profile, t *table, resource map[string]string) []store.TimedSample {
	sampling := &store.Sampling{Kind: p.Kind, Types: p.Types, DefaultType: p.DefaultType}
	if unit, size := p.PeriodType.Base(); unit == "nanoseconds" && p.Period > 0 && p.Period <= int64(24*time.Hour)/size {
		sampling.Interval = time.Duration(p.Period * size)
	}
	process := store.Thread{ProcessName: resource[keyExecutable]}
	process.PID, _ = strconv.ParseInt(resource[keyPID], 10, 64) // it may have none
	samples := make([]store.TimedSample, len(t.rows))
	for i, row := range t.rows {
		when := p.Time
		if row.time != 0 {
			when = time.Unix(0, int64(row.time))
		}
		if row.labels.thread == nil {
			row.labels.thread = r.threadOf(row.labels.labels, process)
		}
		samples[i] = store.TimedSample{Sampling: sampling, Time: when, Thread: row.labels.thread, Stack: row.stack, Values: t.valuesOf(i), Labels: row.labels.labels}
	}
	return samples
}

// threadOf returns nil for a sample that names none.
func (r *reader) threadOf(labels []store.Label, t store.Thread) *store.Thread {
	for _, l := range labels {
		switch l.Key {
		case keyThreadID:
			t.ID = l.Number
		case keyThreadName:
			t.Name = l.Value
		case keyPID:
			t.PID = l.Number
		case keyExecutable:
			t.ProcessName = l.Value
		}
	}
	if t.ID == 0 && t.Name == "" {
		return nil
	}
	if t.Main = t.ID == t.PID && t.ID != 0; r.threads[t] == nil {
		r.threads[t] = &t
	}
	return r.threads[t]
}
