package otlp

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// A Writer gathers sessions as one request. The dictionary is for all of it, so it is held in memory.
type Writer struct {
	tables    *tables
	resources []*ResourceWriter
	bytes     int // of the profiles
	profiles  int
}

const (
	// maxWrittenBytes bounds memory, and is more than any server takes.
	maxWrittenBytes = 256 << 20
	// Timestamped samples are cut into profiles of this length, since most backends date a sample by its profile.
	stretchLength = 10 * time.Second
)

// NewWriter returns an empty Writer.
func NewWriter() *Writer { return &Writer{tables: newTables()} }

// IsEmpty reports whether nothing has been added.
func (w *Writer) IsEmpty() bool { return w.profiles == 0 }

// A ResourceWriter gathers the profiles of one session.
type ResourceWriter struct {
	w         *Writer
	resource  encoder
	profiles  encoder
	stretches []*stretch
	byKey     map[stretchKey]*stretch
}

// Resource starts a session's profiles.
func (w *Writer) Resource(s *store.SessionInfo) *ResourceWriter {
	r := &ResourceWriter{w: w, byKey: map[stretchKey]*stretch{}}
	// Without an ID, the runs of a program would be taken for one.
	labels := map[string]string{keyInstance: fmt.Sprintf("%v-%x", s.ID, s.Created.UnixNano())}
	maps.Copy(labels, s.Labels)
	labels[keyService] = s.Name
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		var e encoder
		e.bytes(keyValueKey, valid(key))
		e.bytes(keyValueValue, stringValue(labels[key]))
		r.resource.bytes(resourceAttributes, e.Encoder)
	}
	w.resources = append(w.resources, r)
	return r
}

// A series is one of OTLP's samples, with the values of all types.
type series struct {
	identity []byte
	values   []int64 // for each timestamp in turn
	times    []uint64
}

// AddProfile adds one of OTLP's profiles for each of the given columns.
func (r *ResourceWriter) AddProfile(p *store.Profile, columns []int) error {
	if len(p.Mappings) > 0 {
		r.w.tables.mapping(p.Mappings[0]) // so that the main program comes first
	}
	all := convert(p.Samples, func(s store.Sample) *series {
		return &series{identity: r.w.tables.identity(s.Stack, s.Labels), values: s.Values}
	})
	r.w.profiles += len(columns)
	r.w.bytes += r.encode(p, columns, all)
	return r.w.checkSize()
}

func (w *Writer) checkSize() error {
	return formats.Within((w.bytes+w.tables.size())>>20+1, maxWrittenBytes>>20, "MiB in an OTLP export; narrow the selection")
}

// encode returns how many bytes it has added.
func (r *ResourceWriter) encode(p *store.Profile, columns []int, all []*series) int {
	t, before := r.w.tables, len(r.profiles.Encoder)
	for _, column := range columns {
		var e, s encoder
		var values []uint64
		e.bytes(profileSampleType, t.valueType(p.Types[column]))
		for _, one := range all {
			values = values[:0]
			for i := column; i < len(one.values); i += len(p.Types) {
				values = append(values, uint64(one.values[i]))
			}
			s.Encoder = append(s.Encoder[:0], one.identity...)
			s.list(sampleValues, wireVarint, values)
			s.list(sampleTimes, wireFixed64, one.times)
			e.bytes(profileSamples, s.Encoder)
		}
		e.fixed(profileTime, uint64(p.Time.UnixNano()))
		e.varint(profileDuration, uint64(p.Duration))
		if p.Period != 0 {
			e.bytes(profilePeriodType, t.valueType(p.PeriodType))
			e.varint(profilePeriod, uint64(p.Period))
		}
		e.list(profileAttributes, wireVarint, t.attributesOf(p, column))
		r.profiles.bytes(scopeProfilesProfiles, e.Encoder)
	}
	return len(r.profiles.Encoder) - before
}

func (t *tables) attributesOf(p *store.Profile, column int) (indices []uint64) {
	for _, l := range []store.Label{
		{Key: keyKind, Value: string(p.Kind)}, {Key: keyMode, Value: p.Types[column].Mode.String()}, {Key: keyDefault, Value: p.Types[p.DefaultIndex()].Name},
		{Key: keyDocURL, Value: p.DocURL}, {Key: keyDropFrames, Value: p.DropFrames}, {Key: keyKeepFrames, Value: p.KeepFrames},
	} {
		if l.Value != "" {
			indices = append(indices, t.label(l))
		}
	}
	if len(p.Comments) > 0 {
		indices = append(indices, t.attribute(keyComment, listValue(p.Comments), ""))
	}
	return indices
}

// A stretch is the timestamped samples that become one profile.
type stretch struct {
	head       store.Profile
	columns    []int
	all        []*series
	byIdentity map[string]*series
}

type stretchKey struct {
	sampling *store.Sampling
	start    int64
}

// AddSample adds the given columns of a timestamped sample. They must be the same for all of one Sampling.
func (r *ResourceWriter) AddSample(s *store.TimedSample, columns []int) error {
	key := stretchKey{s.Sampling, s.Time.Truncate(stretchLength).UnixNano()}
	in := r.byKey[key]
	if in == nil {
		in = newStretch(s, columns)
		r.byKey[key], r.stretches = in, append(r.stretches, in)
		r.w.profiles += len(columns)
	}
	end := slices.MaxFunc([]time.Time{in.head.Time.Add(in.head.Duration), s.Time.Add(max(s.Sampling.Interval, 1))}, time.Time.Compare)
	in.head.Time = slices.MinFunc([]time.Time{in.head.Time, s.Time}, time.Time.Compare)
	in.head.Duration = end.Sub(in.head.Time)

	identity := r.w.tables.identity(s.Stack, withThread(s.Labels, s.Thread))
	one := in.byIdentity[string(identity)]
	if one == nil || len(one.times) == maxListed {
		one = &series{identity: identity}
		in.byIdentity[string(identity)], in.all = one, append(in.all, one)
		r.w.bytes += len(columns) * (len(identity) + 8)
	}
	one.values, one.times = append(one.values, s.Values...), append(one.times, uint64(s.Time.UnixNano()))
	r.w.bytes += len(columns) * 12 // about
	return r.w.checkSize()
}

func newStretch(first *store.TimedSample, columns []int) *stretch {
	s := first.Sampling
	head := store.Profile{Kind: s.Kind, Time: first.Time, Types: s.Types, DefaultType: s.DefaultType}
	if s.Interval > 0 {
		head.PeriodType, head.Period = store.ValueType{Name: string(s.Kind), Unit: "nanoseconds"}, int64(s.Interval)
	}
	return &stretch{head: head, columns: columns, byIdentity: map[string]*series{}}
}

func withThread(labels []store.Label, t *store.Thread) []store.Label {
	if t == nil {
		return labels
	}
	labels = slices.Clip(labels)
	for _, l := range []store.Label{
		{Key: keyThreadID, Numeric: true, Number: t.ID}, {Key: keyThreadName, Value: t.Name},
		{Key: keyPID, Numeric: true, Number: t.PID}, {Key: keyExecutable, Value: t.ProcessName},
	} {
		if (l.Number != 0 || l.Value != "") && !slices.ContainsFunc(labels, func(own store.Label) bool { return own.Key == l.Key }) {
			labels = append(labels, l)
		}
	}
	return labels
}

// request returns all that was added, as protobuf.
func (w *Writer) request() []byte {
	var out encoder
	for _, r := range w.resources {
		for _, in := range r.stretches {
			r.encode(&in.head, in.columns, in.all)
		}
		if r.stretches = nil; len(r.profiles.Encoder) > 0 {
			var e encoder
			e.bytes(resourceProfilesResource, r.resource.Encoder)
			e.bytes(resourceProfilesScopes, r.profiles.Encoder)
			out.bytes(requestResources, e.Encoder)
		}
	}
	out.bytes(requestDictionary, slices.Concat(convert(w.tables.encoded[:], func(e encoder) []byte { return e.Encoder })...))
	return out.Encoder
}

// WriteProtobuf writes the request, which is also a ProfilesData message.
func (w *Writer) WriteProtobuf(to io.Writer) error {
	_, err := to.Write(w.request())
	return err
}

// WriteJSON writes it as one line.
func (w *Writer) WriteJSON(to io.Writer) error {
	out := bufio.NewWriter(to)
	writeJSON(out, w.request(), requestType)
	fmt.Fprintln(out)
	return out.Flush()
}
