package jsonl

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"

	"github.com/profstore/profstore/internal/eventjson"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Writer writes events as lines, with one Write call each.
type Writer struct {
	lines  *json.Encoder
	types  map[string]markers.ID // the latest schema written for each name
	frames map[*store.Frame]json.RawMessage
}

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) *Writer {
	lines := json.NewEncoder(term.JSONWriter(w))
	lines.SetEscapeHTML(false)
	return &Writer{lines: lines, types: map[string]markers.ID{}, frames: map[*store.Frame]json.RawMessage{}}
}

func (w *Writer) stack(s *store.Stack) (frames []json.RawMessage, err error) {
	if len(w.frames) > maxCached {
		clear(w.frames)
	}
	frames = []json.RawMessage{}
	for ; s != nil && err == nil; s = s.Caller {
		if w.frames[s.Frame] == nil {
			w.frames[s.Frame], err = encodeFrame(s.Frame)
		}
		frames = append(frames, w.frames[s.Frame])
	}
	slices.Reverse(frames)
	return frames, err
}

// Sample writes a sample that has its Sampling and its Values.
func (w *Writer) Sample(s store.TimedSample) (err error) {
	l := sampleLine{
		head: head{recordSample, s.Session}, Time: moment{s.Time}, Kind: s.Sampling.Kind, Thread: (*thread)(s.Thread),
		DefaultType: s.Sampling.DefaultType, Interval: nanos(s.Sampling.Interval),
	}
	for i, t := range s.Sampling.Types {
		l.Values = append(l.Values, eventjson.Member{Key: t.String(), Value: strconv.AppendInt(nil, s.Values[i], 10)})
	}
	for _, label := range s.Labels {
		value := []byte(label.Text())
		if !label.Numeric {
			value = eventjson.Quote(label.Value)
		} else if label.Unit != "" {
			value, _ = json.Marshal(numberWithUnit{label.Number, label.Unit}) // it always encodes
		}
		l.Labels = append(l.Labels, eventjson.Member{Key: label.Key, Value: value})
	}
	if l.Stack, err = w.stack(s.Stack); err != nil {
		return err
	}
	return w.lines.Encode(l)
}

// Marker writes a marker, after its schema if that is not the one in force for its type's name.
func (w *Writer) Marker(m store.Marker) (err error) {
	if w.types[m.Type.Name()] != m.Type.ID() {
		if err := w.schema(m.Type); err != nil {
			return err
		}
	}
	l := markerLine{
		head: head{recordMarker, m.Session}, Time: moment{m.Time()}, Name: &m.Name, Type: m.Type.Name(), Category: m.Category,
		Phase: &m.Phase, Thread: (*thread)(m.Thread), Data: eventjson.Data(m),
	}
	if !m.Start.IsZero() && !m.End.IsZero() {
		l.Duration = new(nanos(m.End.Sub(m.Start)))
	}
	if l.Stack, err = w.stack(m.Stack); err != nil {
		return err
	}
	return w.lines.Encode(l)
}

func (w *Writer) schema(t *markers.Type) error {
	s := t.Schema()
	l := schemaLine{
		head: head{Record: recordSchema}, Name: s.Name, ChartLabel: s.ChartLabel, TooltipLabel: s.TooltipLabel,
		TableLabel: s.TableLabel, Locations: s.Locations, Extra: json.RawMessage(s.Extra),
	}
	for _, f := range s.Fields {
		l.Fields = append(l.Fields, field(f))
	}
	for _, row := range s.Static {
		l.Static = append(l.Static, staticRow(row))
	}
	w.types[s.Name] = t.ID()
	return w.lines.Encode(l)
}

// Counter writes a counter's value.
func (w *Writer) Counter(v store.CounterValue) error {
	c := v.Counter
	return w.lines.Encode(counterLine{
		head: head{recordCounter, v.Session}, Time: moment{v.Time}, Name: c.Name, Value: &v.Value,
		Unit: c.Unit, Category: c.Category, Description: c.Description, PID: c.PID, Changes: v.Changes,
	})
}

// Pause writes a pause.
func (w *Writer) Pause(p store.Pause) error {
	l := pauseLine{head: head{recordPause, p.Session}, Time: moment{p.Start}, Reason: p.Reason}
	if !p.End.IsZero() {
		l.Duration = new(nanos(p.End.Sub(p.Start)))
	}
	return w.lines.Encode(l)
}

// Overhead writes overhead figures.
func (w *Writer) Overhead(o store.Overhead) error {
	return w.lines.Encode(overheadLine{
		head: head{recordOverhead, o.Session}, Time: moment{o.Time}, PID: o.PID, Interval: nanos(o.Interval),
		Locking: nanos(o.Locking), Cleaning: nanos(o.Cleaning), Counters: nanos(o.Counters), Threads: nanos(o.Threads),
	})
}
