package model

import (
	"cmp"
	"fmt"
	"time"

	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/invalid"
)

// Limits on what is written. docs/limits.md lists them for users.
const (
	maxNameBytes     = 1 << 10
	maxSessionLabels = 256
	maxLabelBytes    = 16 << 10 // a session label's key and value together
	maxTypes         = 64
	maxStackDepth    = 1 << 16
	maxInlineDepth   = 1 << 12
)

// Check returns why the store would refuse to start such a session, or nil.
func (o *SessionOptions) Check() error {
	if len(o.Name) > maxNameBytes {
		return invalid.TooLarge("bytes in a session's name", len(o.Name), maxNameBytes)
	}
	if len(o.Labels) > maxSessionLabels {
		return invalid.TooLarge("labels on a session", len(o.Labels), maxSessionLabels)
	}
	for key, value := range o.Labels {
		if key == "" {
			return invalid.Errorf("label with the value %q: its key is empty", value)
		}
		if n := len(key) + len(value); n > maxLabelBytes {
			return invalid.TooLarge("bytes in a label", n, maxLabelBytes)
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
		return invalid.TooLarge("value types", len(types), maxTypes)
	}
	for _, t := range types {
		if t.Mode > Snapshot {
			return invalid.Errorf("type %v: its mode is %v", t, t.Mode)
		}
	}
	return nil
}

func (s *Sample) check(types int) error {
	return cmp.Or(invalid.Sample(len(s.Values), types, len(s.Labels)), s.Stack.Check())
}

// Check returns why the store would refuse s, or nil.
func (s *Stack) Check() (err error) {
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
		return invalid.TooLarge("inlined functions in a frame", len(f.Lines), maxInlineDepth)
	}
	return nil
}

// Check returns why the store would refuse samples that are taken so, or nil.
func (s *Sampling) Check() error {
	if err := checkTypes(s.Kind, s.Types); err != nil {
		return err
	}
	for _, t := range s.Types {
		if t.Mode != Rate {
			return invalid.Errorf("sampling: its type %v is a %v, and only rates can have timestamps", t, t.Mode)
		}
	}
	return nil
}

func (s *TimedSample) checkValues() error {
	if s.Sampling == nil {
		return invalid.TimedSample(len(s.Values), 1, len(s.Labels))
	}
	return cmp.Or(s.Sampling.Check(), invalid.TimedSample(len(s.Values), len(s.Sampling.Types), len(s.Labels)))
}

func (v *CounterValue) checkValue() error {
	if v.Counter == nil {
		return invalid.Counter("", v.Value)
	}
	return invalid.Counter(v.Counter.Name, v.Value)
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
			return cmp.Or(times(s.Time), s.checkValues(), stack(s.Stack))
		}),
		checkEach("marker", t.Markers, func(m *Marker) error { return cmp.Or(times(m.Start, m.End), invalid.Phase(m.Phase), stack(m.Stack)) }),
		checkEach("counter value", t.Counters, func(v *CounterValue) error { return cmp.Or(v.checkValue(), times(v.Time)) }),
		checkEach("pause", t.Pauses, func(p *Pause) error {
			_, err := clock.Nanos(p.Start)
			return cmp.Or(err, times(p.End))
		}),
		checkEach("overhead", t.Overheads, func(o *Overhead) error { return times(o.Time) }),
		checkEach("trace", t.Traces, (*Trace).Check),
	)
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
