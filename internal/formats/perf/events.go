package perf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const (
	maxEvents = 1 << 12
	// maxTypedEvents is how many events get a type. Every sample has a value for each type, and
	// "syscalls:*" alone is hundreds of events.
	maxTypedEvents = 15
)

// An event is what perf was told to sample on.
type event struct {
	name      string
	isClock   bool // its periods are nanoseconds
	hasPeriod bool
	column    int // of its type, or 0 if it has none
}

// A measure is what a sample's head says besides time and thread.
type measure struct {
	event  *event
	period int64
	cpu    int
}

type events struct {
	byName   map[string]*event
	all      []*event
	interval time.Duration // the first period of a clock
}

func (es *events) get(name []byte) (*event, error) {
	e := es.byName[string(name)]
	if e == nil {
		e = &event{name: string(name)}
		e.isClock = e.is("cpu-clock", "task-clock")
		es.byName[e.name], es.all = e, append(es.all, e)
	}
	return e, formats.Within(len(es.all), maxEvents, "events")
}

// is reports whether the event has one of the names, as "cpu_core/cycles/u" has "cycles".
func (e *event) is(names ...string) bool {
	parts := strings.FieldsFunc(e.name, func(r rune) bool { return r == ':' || r == '/' || r == ',' })
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(names, part) })
}

// isCPUTime is also true of an event with no name, since that is what perf samples by default.
func (e *event) isCPUTime() bool {
	return e.name == "" || e.isClock || e.is("cycles", "cpu-cycles", "ref-cycles", "cpu_cycles", "cycles-t", "cycles-ct")
}

// sampling gives each event a type, beside the count of all samples. The default is the one
// that measures CPU time, so that page faults are not added to it.
func (es *events) sampling() (s *store.Sampling, warnings []string) {
	var ofCPU, others []*event
	for _, e := range es.all {
		if e.isCPUTime() {
			ofCPU = append(ofCPU, e)
		} else {
			others = append(others, e)
		}
	}
	s = &store.Sampling{Kind: store.CPU, Types: formats.Counted(), DefaultType: "samples"}
	if len(ofCPU) == 0 {
		s.Kind = store.Kind(others[0].name)
	}
	for _, e := range es.all {
		e.column = 0
	}
	for _, e := range slices.Concat(ofCPU, others) {
		if len(es.all) == 1 && !e.hasPeriod {
			break
		}
		if len(s.Types) > maxTypedEvents {
			warnings = []string{fmt.Sprintf("the periods of %s past the first %d are left out; select their samples with --type samples --label event=NAME",
				term.Count(len(es.all)-maxTypedEvents, "event"), maxTypedEvents)}
			break
		}
		t := store.ValueType{Name: cmp.Or(e.name, "period"), Unit: "count"}
		if e.hasPeriod && e.isClock {
			t.Unit = "nanoseconds"
		}
		e.column, s.Types = len(s.Types), append(s.Types, t)
	}
	// CPU time alone may be split, between two sorts of core or between user and kernel.
	if split := len(ofCPU) > 1 && len(others) == 0; len(s.Types) > 1 && !split {
		s.DefaultType = s.Types[1].Name
	}
	return s, warnings
}

// weigh gives the samples their values and labels, which those of equal measures share.
func (es *events) weigh(samples []store.TimedSample, read []sample) (warnings []string) {
	sampling, warnings := es.sampling()
	values, labels := map[*event][]int64{}, map[measure][]store.Label{}
	for i := range read {
		m := read[i].measure
		v := values[m.event]
		if column := m.event.column; v == nil || column > 0 && v[column] != m.period {
			v = make([]int64, len(sampling.Types))
			v[column] = m.period
			v[0], values[m.event] = 1, v
		}
		if es.interval == 0 && m.event.hasPeriod && m.event.isClock {
			es.interval = time.Duration(m.period)
		}
		m.period = 0
		l, known := labels[m]
		if !known {
			l = es.labels(m)
			labels[m] = l
		}
		samples[i].Sampling, samples[i].Values, samples[i].Labels = sampling, v, l
	}
	sampling.Interval = es.interval
	return warnings
}

func (es *events) labels(m measure) (labels []store.Label) {
	if m.cpu >= 0 {
		labels = append(labels, store.Label{Key: "cpu", Numeric: true, Number: int64(m.cpu)})
	}
	if len(es.all) > 1 {
		labels = append(labels, store.Label{Key: "event", Value: m.event.name})
	}
	return labels
}
