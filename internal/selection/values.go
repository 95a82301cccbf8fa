package selection

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value is a Value that one function parses.
type value[T comparable] struct {
	into  *T
	kind  string
	parse func(string) (T, error)
}

func (v value[T]) Type() string { return v.kind }

func (v value[T]) Set(text string) (err error) {
	*v.into, err = v.parse(text)
	return err
}

func (v value[T]) String() string {
	if *v.into == *new(T) {
		return ""
	}
	return fmt.Sprint(*v.into)
}

// Text takes anything.
func Text(into *string) Value {
	return value[string]{into, "string", func(text string) (string, error) { return text, nil }}
}

// Switch takes true or false. To name it with no value is to turn it on.
func Switch(into *bool) Value {
	return value[bool]{into, "bool", func(text string) (bool, error) {
		on, err := strconv.ParseBool(cmp.Or(text, "true"))
		if err != nil {
			return false, fmt.Errorf("%q is neither true nor false", text)
		}
		return on, nil
	}}
}

// Count takes a whole number, from least up. Any beyond 31 bits is as good as all.
func Count(into *int, least int) Value {
	return value[int]{into, "number", func(text string) (int, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil || n < uint64(least) {
			return 0, fmt.Errorf("%q is not a whole number of at least %d", text, least)
		}
		return int(min(n, math.MaxInt32)), nil
	}}
}

// Length takes what ParseAge does.
func Length(into *time.Duration) Value { return value[time.Duration]{into, "length", ParseAge} }

// Step takes a Length that is not 0.
func Step(into *time.Duration) Value {
	return value[time.Duration]{into, "length", func(text string) (time.Duration, error) {
		step, err := ParseAge(text)
		if err != nil || step == 0 {
			return 0, fmt.Errorf("%q is no step; give a length of time, such as 10s, 5m or 1d", text)
		}
		return step, nil
	}}
}

// A Percentage is a Value that takes "5" or "5%", and holds a share.
type Percentage float64

func (p *Percentage) String() string { return strconv.FormatFloat(100*float64(*p), 'g', 10, 64) }

// Type names the value in a command's help.
func (p *Percentage) Type() string { return "percent" }

// Set parses a percentage that is not negative.
func (p *Percentage) Set(text string) error {
	v, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	if isNumber := err == nil && v >= 0; !isNumber {
		return fmt.Errorf("give a percentage that is not negative, such as 5 or 0.5, and not %q", text)
	}
	*p = Percentage(v / 100)
	return nil
}

// A Choice is a Value that takes one of a few words.
type Choice struct {
	Value
	Words []string
}

// OneOf returns a Param that is a Choice, and makes the first word its default.
func OneOf[T ~string](into *T, name, usage string, words ...T) Param {
	*into = words[0]
	c := Choice{}
	for _, word := range words {
		c.Words = append(c.Words, string(word))
	}
	list := strings.Join(c.Words, ", ")
	c.Value = value[T]{into, "word", func(text string) (T, error) {
		if !slices.Contains(c.Words, text) {
			return "", fmt.Errorf("choose one of %s, and not %q", list, text)
		}
		return T(text), nil
	}}
	return Param{Name: name, Usage: usage + " " + list, Value: c}
}

// texts is a Value that may be repeated.
type texts []string

func (t *texts) String() string { return strings.Join(*t, ",") }
func (t *texts) Type() string   { return "list" }

func (t *texts) Set(text string) error {
	*t = append(*t, text)
	return nil
}

// patterns is a Value that may be repeated, and in which an empty text stands for none.
type patterns []string

func (p *patterns) String() string { return strings.Join(*p, " ") }
func (p *patterns) Type() string   { return "string" }

func (p *patterns) Set(text string) error {
	if text != "" {
		*p = append(*p, text)
	}
	return nil
}
