package store

import (
	"fmt"
	"time"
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

func (o *SessionOptions) check() error {
	if len(o.Name) > maxNameBytes {
		return tooLarge("bytes in a session's name", len(o.Name), maxNameBytes)
	}
	if len(o.Labels) > maxSessionLabels {
		return tooLarge("labels on a session", len(o.Labels), maxSessionLabels)
	}
	for key, value := range o.Labels {
		if key == "" {
			return invalid("label with the value %q: its key is empty", value)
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
		if _, err := nanos(p.Time); err != nil {
			return err
		}
	}
	if p.Duration < 0 {
		return invalid("profile: its duration is negative (%v)", p.Duration.Round(time.Millisecond))
	}
	for _, m := range p.Mappings {
		if m == nil {
			return invalid("profile: a mapping is nil")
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
		return invalid("profile: it has no kind")
	case len(types) == 0:
		return invalid("profile: it has no value types")
	case len(types) > maxTypes:
		return tooLarge("value types", len(types), maxTypes)
	}
	for _, t := range types {
		if t.Mode > Snapshot {
			return invalid("type %v: its mode is %v", t, t.Mode)
		}
	}
	return nil
}

func (s *Sample) check(types int) error {
	if len(s.Values) != types {
		return invalid("sample: it has %d values for %d types", len(s.Values), types)
	}
	if len(s.Labels) > maxSampleLabels {
		return tooLarge("labels on a sample", len(s.Labels), maxSampleLabels)
	}
	return s.Stack.check()
}

func (s *Stack) check() error {
	for depth := 1; s != nil; s, depth = s.Caller, depth+1 {
		switch {
		case depth > maxStackDepth:
			return fmt.Errorf("%w: a stack is deeper than the limit of %d frames", ErrTooLarge, maxStackDepth)
		case s.Frame == nil:
			return invalid("stack: a frame is nil")
		case len(s.Frame.Lines) > maxInlineDepth:
			return tooLarge("inlined functions in a frame", len(s.Frame.Lines), maxInlineDepth)
		}
	}
	return nil
}
