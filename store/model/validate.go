package model

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/invalid"
)

// Limits on what is written. docs/limits.md lists them for users.
const (
	maxNameBytes     = 1 << 10
	maxSessionLabels = 256
	maxLabelBytes    = 16 << 10 // a session label's key and value together
	maxTypes         = 64
	maxSampleLabels  = 1 << 10
	maxStackDepth    = 1 << 16
	maxInlineDepth   = 1 << 12
)

func tooLarge(what string, got, limit int) error {
	return fmt.Errorf("%w: %d %s, and the limit is %d", ErrTooLarge, got, what, limit)
}

// CheckSession returns why the store would refuse to start a session, or nil.
func CheckSession(o *SessionOptions) error {
	if len(o.Name) > maxNameBytes {
		return tooLarge("bytes in a session's name", len(o.Name), maxNameBytes)
	}
	if len(o.Labels) > maxSessionLabels {
		return tooLarge("labels on a session", len(o.Labels), maxSessionLabels)
	}
	for key, value := range o.Labels {
		if key == "" {
			return invalid.Errorf("label with the value %q: its key is empty", value)
		}
		if n := len(key) + len(value); n > maxLabelBytes {
			return tooLarge("bytes in a label", n, maxLabelBytes)
		}
	}
	return nil
}

// Check returns why the store would refuse p, or nil.
func (p *Profile) Check() error {
	if err := checkTypes(p.Kind, p.Types); err != nil {
		return err
	}
	if !p.Time.IsZero() {
		if _, err := clock.Nanos(p.Time); err != nil {
			return err
		}
	}
	if p.Duration < 0 {
		return invalid.Errorf("profile: its duration is negative (%v)", p.Duration.Round(time.Millisecond))
	}
	for _, m := range p.Mappings {
		if m == nil {
			return invalid.Errorf("profile: a mapping is nil")
		}
	}
	for i := range p.Samples {
		if err := p.Samples[i].check(len(p.Types)); err != nil {
			return fmt.Errorf("sample %d: %w", i, err)
		}
	}
	return nil
}

func checkTypes(kind Kind, types []ValueType) error {
	switch {
	case kind == "":
		return invalid.Errorf("values: they have no kind")
	case len(types) == 0:
		return invalid.Errorf("values: they have no types")
	case len(types) > maxTypes:
		return tooLarge("value types", len(types), maxTypes)
	}
	for _, t := range types {
		if t.Mode > Snapshot {
			return invalid.Errorf("type %v: its mode is %v", t, t.Mode)
		}
	}
	return nil
}

func (s *Sample) check(types int) error {
	if len(s.Values) != types {
		return invalid.Errorf("sample: it has %d values for %d types", len(s.Values), types)
	}
	if len(s.Labels) > maxSampleLabels {
		return tooLarge("labels on a sample", len(s.Labels), maxSampleLabels)
	}
	return CheckStack(s.Stack)
}

// CheckStack returns why the store would refuse s, or nil.
func CheckStack(s *Stack) (err error) {
	for depth := 1; s != nil && err == nil; s, depth = s.Caller, depth+1 {
		err = checkFrame(s.Frame, depth)
	}
	return err
}

func checkFrame(f *Frame, depth int) error {
	switch {
	case depth > maxStackDepth:
		return fmt.Errorf("%w: a stack is deeper than the limit of %d frames", ErrTooLarge, maxStackDepth)
	case f == nil:
		return invalid.Errorf("stack: a frame is nil")
	case len(f.Lines) > maxInlineDepth:
		return tooLarge("inlined functions in a frame", len(f.Lines), maxInlineDepth)
	}
	return nil
}

// CheckSample returns why the store would refuse the values or labels of s, or nil.
func CheckSample(s *TimedSample) error {
	width := 1
	if sampling := s.Sampling; sampling != nil {
		if err := checkTypes(sampling.Kind, sampling.Types); err != nil {
			return err
		}
		for _, t := range sampling.Types {
			if t.Mode != Rate {
				return invalid.Errorf("sampling: its type %v is a %v, and only rates can have timestamps", t, t.Mode)
			}
		}
		width = len(sampling.Types)
	}
	if len(s.Values) != 0 && len(s.Values) != width {
		return invalid.Errorf("sample: it has %d values for %d types", len(s.Values), width)
	}
	if len(s.Labels) > maxSampleLabels {
		return tooLarge("labels on a sample", len(s.Labels), maxSampleLabels)
	}
	return nil
}

// CheckCounter returns why the store would refuse the counter or the value of v, or nil.
func CheckCounter(v *CounterValue) error {
	switch {
	case v.Counter == nil || v.Counter.Name == "":
		return invalid.Errorf("counter: it has no name")
	case math.IsNaN(v.Value) || math.IsInf(v.Value, 0):
		return invalid.Errorf("counter value: it is not a finite number")
	}
	return nil
}

// Check returns why the store would refuse t, or nil.
func (t *Timeline) Check() error {
	var c clock.Clock
	c.Start()
	stack := stackDepths{}.check
	times := func(ts ...time.Time) (err error) {
		for _, t := range ts {
			_, outside := c.Stamp(t)
			err = cmp.Or(err, outside)
		}
		return err
	}
	return cmp.Or(
		checkEach("sample", t.Samples, func(s *TimedSample) error {
			return cmp.Or(times(s.Time), CheckSample(s), stack(s.Stack))
		}),
		checkEach("marker", t.Markers, func(m *Marker) error { return cmp.Or(times(m.Start, m.End), CheckPhase(m.Phase), stack(m.Stack)) }),
		checkEach("counter value", t.Counters, func(v *CounterValue) error { return cmp.Or(CheckCounter(v), times(v.Time)) }),
		checkEach("pause", t.Pauses, func(p *Pause) error {
			_, err := clock.Nanos(p.Start)
			return cmp.Or(err, times(p.End))
		}),
		checkEach("overhead", t.Overheads, func(o *Overhead) error { return times(o.Time) }),
		checkEach("trace", t.Traces, (*Trace).Check),
	)
}

// CheckPhase returns why the store would refuse a marker of the phase, or nil.
func CheckPhase(p markers.Phase) error {
	if p > markers.End {
		return invalid.Errorf("marker: its phase is %d", int(p))
	}
	return nil
}

func checkEach[T any](what string, items []T, check func(*T) error) error {
	for i := range items {
		if err := check(&items[i]); err != nil && len(items) > 1 {
			return fmt.Errorf("%s %d: %w", what, i+1, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// stackDepths remembers the stacks that were checked, so that what they share is walked once.
type stackDepths map[*Stack]int

func (known stackDepths) check(s *Stack) error {
	fresh, base := 0, s
	for ; base != nil && known[base] == 0 && fresh <= maxStackDepth; base = base.Caller {
		fresh++
	}
	for depth := known[base] + fresh; s != base; s, depth = s.Caller, depth-1 {
		if err := checkFrame(s.Frame, depth); err != nil {
			return err
		}
		known[s] = depth
	}
	return nil
}
