package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/eventjson"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// MaxLine is the most bytes in a line.
const MaxLine = 16 << 20

// ErrCut means that the input ends in the middle of a line.
var ErrCut = errors.New("the input ends in the middle of it")

// Recognise reports whether the first line of a text is one of this format.
func Recognise(firstLine []byte) bool {
	var h struct{ Record string }
	return json.Unmarshal(firstLine, &h) == nil && h.Record != ""
}

// Read adds the event of each line to into, which the caller may empty whenever r is read from.
// It stops at the first bad line, and names it. kind, if given, is that of every sample.
func Read(r io.Reader, kind store.Kind, into *store.Timeline) error {
	p := parser{into: into, kind: kind, types: map[string]*markers.Type{"": nil, markers.Text.Name(): markers.Text}, samplings: map[string]*store.Sampling{}}
	lines, number := bufio.NewScanner(r), 1
	lines.Buffer(nil, MaxLine)
	unended := false // the line has no line break
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n, line, err := bufio.ScanLines(data, atEOF)
		unended = n > 0 && data[n-1] != '\n'
		return n, line, err
	})
	for ; lines.Scan(); number++ {
		// A byte-order mark is left where files were joined.
		if line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))); len(line) > 0 {
			if err := p.parse(line); err != nil {
				if unended && errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(&json.RawMessage{}), io.ErrUnexpectedEOF) {
					err = ErrCut
				}
				return fmt.Errorf("line %d: %w", number, cmp.Or(lines.Err(), err))
			}
		}
	}
	err := lines.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = fmt.Errorf("it is longer than the limit of %d MiB", MaxLine>>20)
	}
	if err != nil {
		return fmt.Errorf("line %d: %w", number, err)
	}
	return nil
}

type parser struct {
	into      *store.Timeline
	kind      store.Kind
	types     map[string]*markers.Type // the latest of each name
	samplings map[string]*store.Sampling
	stacks    stackCache
}

func (p *parser) parse(line []byte) error {
	var h struct{ Record string }
	if err := json.Unmarshal(line, &h); err != nil && bytes.Contains(line, []byte("}\r{")) {
		return errors.New("it has several objects with a CR between them; end each line with LF or CRLF")
	} else if err != nil {
		return fmt.Errorf("it is not a JSON object with a string \"record\": %w", err)
	}
	var one store.Timeline
	var err error
	switch h.Record {
	case recordSchema:
		return convert(line, &one, p.schema)
	case recordSample:
		err = convert(line, &one, p.sample)
	case recordMarker:
		err = convert(line, &one, p.marker)
	case recordCounter:
		err = convert(line, &one, counter)
	case recordPause:
		err = convert(line, &one, pause)
	case recordOverhead:
		err = convert(line, &one, overhead)
	default:
		return fmt.Errorf("\"record\" is %.40q; choose marker, sample, counter, schema, pause or overhead", h.Record)
	}
	if err := cmp.Or(err, one.Check()); err != nil {
		return err
	}
	t := p.into
	t.Samples, t.Markers, t.Counters = append(t.Samples, one.Samples...), append(t.Markers, one.Markers...), append(t.Counters, one.Counters...)
	t.Pauses, t.Overheads = append(t.Pauses, one.Pauses...), append(t.Overheads, one.Overheads...)
	return nil
}

func convert[Line any](text []byte, into *store.Timeline, add func(*Line, *store.Timeline) error) error {
	var line Line
	if err := decodeStrictly(text, &line); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return add(&line, into)
}

// orNow returns the moment, or the time at which its line arrived.
func (m moment) orNow() time.Time {
	if m.IsZero() {
		return time.Now()
	}
	return m.Time
}

func (p *parser) schema(l *schemaLine, _ *store.Timeline) error {
	s := markers.Schema{
		Name: l.Name, ChartLabel: l.ChartLabel, TooltipLabel: l.TooltipLabel, TableLabel: l.TableLabel,
		Locations: l.Locations, Extra: string(l.Extra),
	}
	for _, f := range l.Fields {
		s.Fields = append(s.Fields, markers.Field(f))
	}
	for _, row := range l.Static {
		s.Static = append(s.Static, markers.StaticRow(row))
	}
	t, err := markers.NewType(s)
	if err == nil {
		p.types[s.Name] = t
	}
	return err
}

func (p *parser) marker(l *markerLine, into *store.Timeline) (err error) {
	if l.Name == nil && l.Type == "" {
		return errors.New(`a marker needs a "name"`)
	}
	if _, known := p.types[l.Type]; !known {
		if err := p.schema(&schemaLine{Name: l.Type, Locations: []markers.Location{markers.MarkerChart, markers.MarkerTable}}, nil); err != nil {
			return err
		}
	}
	at := l.Time.orNow()
	m := store.Marker{Type: p.types[l.Type], Name: *cmp.Or(l.Name, new("")), Category: l.Category, Start: at, Thread: (*store.Thread)(l.Thread)}
	if l.Duration != nil {
		m.Phase = markers.Interval
	}
	if l.Phase != nil {
		m.Phase = *l.Phase
	}
	switch {
	case m.Phase == markers.End && l.Duration == nil:
		m.Start, m.End = time.Time{}, at
	case (m.Phase == markers.Interval || m.Phase == markers.End) != (l.Duration != nil):
		return fmt.Errorf(`the phase is %v, but an interval needs "duration_ns", and only it and an end may have one`, m.Phase)
	case m.Phase == markers.End || m.Phase == markers.Interval && l.Time.IsZero(): // it is reported as it ends
		m.Start, m.End = at.Add(-time.Duration(*l.Duration)), at
	case m.Phase == markers.Interval:
		m.End = at.Add(time.Duration(*l.Duration))
	}
	for _, member := range l.Data {
		m.Attrs = append(m.Attrs, markers.JSON(member.Key, member.Value))
	}
	m.Stack, err = p.stacks.decode(l.Stack)
	into.Markers = append(into.Markers, m)
	return err
}

func (p *parser) sample(l *sampleLine, into *store.Timeline) (err error) {
	if l.Value != nil && l.Values != nil {
		return errors.New(`a sample has "value" or "values", and not both`)
	}
	if len(l.Values) == 0 {
		l.Values = eventjson.Object{{Key: "samples/count", Value: []byte(cmp.Or(string(l.Value), "1"))}}
	}
	s := store.TimedSample{Time: l.Time.orNow(), Thread: (*store.Thread)(l.Thread)}
	sampling := &store.Sampling{Kind: cmp.Or(p.kind, l.Kind, store.CPU), DefaultType: l.DefaultType, Interval: time.Duration(l.Interval)}
	for _, member := range l.Values {
		v, exact, _ := integer(member.Value)
		if !exact {
			return fmt.Errorf("the value of %q is %.40s, and not a whole number of 64 bits", member.Key, member.Value)
		}
		t := store.ValueType{Name: member.Key, Unit: "count"}
		if slash := strings.LastIndexByte(member.Key, '/'); slash >= 0 {
			t.Name, t.Unit = member.Key[:slash], member.Key[slash+1:]
		}
		s.Values, sampling.Types = append(s.Values, v), append(sampling.Types, t)
	}
	key := fmt.Sprintf("%q", *sampling)
	if s.Sampling = p.samplings[key]; s.Sampling == nil {
		if len(p.samplings) > maxCached {
			clear(p.samplings)
		}
		s.Sampling, p.samplings[key] = sampling, sampling
	}
	for _, member := range l.Labels {
		label, err := decodeLabel(member)
		if err != nil {
			return err
		}
		s.Labels = append(s.Labels, label)
	}
	s.Stack, err = p.stacks.decode(l.Stack)
	into.Samples = append(into.Samples, s)
	return err
}

type numberWithUnit struct {
	Value int64  `json:"value"`
	Unit  string `json:"unit"`
}

func decodeLabel(m eventjson.Member) (store.Label, error) {
	if m.Value[0] == '{' {
		var n numberWithUnit
		err := decodeStrictly(m.Value, &n)
		return store.Label{Key: m.Key, Numeric: true, Number: n.Value, Unit: n.Unit}, err
	}
	v := markers.JSON(m.Key, m.Value).Value
	if v.Kind() == markers.KindInt {
		return store.Label{Key: m.Key, Numeric: true, Number: v.Int64()}, nil
	}
	return store.Label{Key: m.Key, Value: v.String()}, nil
}

func counter(l *counterLine, into *store.Timeline) error {
	if l.Value == nil {
		return errors.New(`a counter needs a "value"`)
	}
	c := &store.Counter{Name: l.Name, Category: l.Category, Description: l.Description, Unit: l.Unit, PID: l.PID}
	into.Counters = append(into.Counters, store.CounterValue{Counter: c, Time: l.Time.orNow(), Value: *l.Value, Changes: l.Changes})
	return nil
}

func pause(l *pauseLine, into *store.Timeline) error {
	p := store.Pause{Reason: l.Reason, Start: l.Time.orNow()}
	if l.Duration != nil {
		p.End = p.Start.Add(time.Duration(*l.Duration))
	}
	into.Pauses = append(into.Pauses, p)
	return nil
}

func overhead(l *overheadLine, into *store.Timeline) error {
	into.Overheads = append(into.Overheads, store.Overhead{
		Time: l.Time.orNow(), PID: l.PID, Interval: time.Duration(l.Interval),
		Locking: time.Duration(l.Locking), Cleaning: time.Duration(l.Cleaning), Counters: time.Duration(l.Counters), Threads: time.Duration(l.Threads),
	})
	return nil
}
