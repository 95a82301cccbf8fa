// Package cputime finds the CPU time among a profile's values, whatever its source calls it.
// The store's queries and the archive share it, so they agree.
package cputime

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/store/model"
)

// Type is how CPU time is asked for, and given.
var Type = model.ValueType{Name: "cpu", Unit: "nanoseconds"}

// IsAskedBy reports whether a query's type, as NAME or NAME/UNIT, is CPU time.
func IsAskedBy(spec string) bool {
	name, unit, hasUnit := strings.Cut(spec, "/")
	return name == Type.Name && (!hasUnit || nanosecondsIn(unit) > 0)
}

// nanosecondsIn returns 0 for a unit that is not one of time.
func nanosecondsIn(unit string) int64 {
	if base, size := (model.ValueType{Unit: unit}).Base(); base == Type.Unit {
		return size
	}
	return 0
}

// A Rule says where the CPU time of some samples is.
type Rule struct {
	// Columns are the values that add up to it. There are two if perf counted user and kernel time apart.
	Columns []int
	// Unit is the nanoseconds in one of those values, or else in one of the period that each counts.
	Unit        int64
	TimesPeriod bool
	// Named says that the one column is called "cpu", and so needs no rule to be found.
	Named bool
}

// ForProfile returns the Rule of profiles with these types, if they give or imply CPU time. It is
// implied only where none is given, so nothing counts twice.
func ForProfile(kind model.Kind, types []model.ValueType, period model.ValueType) (_ Rule, ok bool) {
	find := func(want func(model.ValueType) bool) int {
		return slices.IndexFunc(types, func(t model.ValueType) bool { return t.Mode != model.Snapshot && want(t) })
	}
	timeCalled := func(want func(string) bool) int {
		return find(func(t model.ValueType) bool { return nanosecondsIn(t.Unit) > 0 && want(t.Name) })
	}
	if i := timeCalled(func(name string) bool { return name == Type.Name }); i >= 0 {
		return Rule{Columns: []int{i}, Unit: nanosecondsIn(types[i].Unit), Named: true}, true
	}
	if kind != model.CPU {
		return Rule{}, false
	}
	if i := timeCalled(isClock); i >= 0 {
		r := Rule{Columns: []int{i}, Unit: nanosecondsIn(types[i].Unit)}
		if other := timeCalled(func(name string) bool { return areHalves(types[i].Name, name) }); other >= 0 && types[other].Unit == types[i].Unit {
			r.Columns = append(r.Columns, other)
		}
		return r, true
	}
	i := find(func(t model.ValueType) bool {
		return slices.Contains([]string{"samples", "sample", "cpu"}, t.Name) && slices.Contains([]string{"count", "samples", "sample", ""}, t.Unit)
	})
	r := Rule{Columns: []int{i}, Unit: nanosecondsIn(period.Unit), TimesPeriod: true}
	return r, i >= 0 && r.Unit > 0 && (period.Name == "" || period.Name == Type.Name || isClock(period.Name))
}

// ForSamples is ForProfile for timestamped samples, whose period is their interval.
func ForSamples(kind model.Kind, types []model.ValueType, interval time.Duration) (Rule, bool) {
	if interval <= 0 {
		return ForProfile(kind, types, model.ValueType{})
	}
	return ForProfile(kind, types, Type)
}

// isClock reports whether a time of this name, in a CPU profile, is CPU time. perf adds to its
// events' names, as in "cpu-clock:u" and "task-clock/period=100000/".
func isClock(name string) bool {
	name = name[:strings.IndexAny(name+":", ":/")]
	return slices.Contains([]string{
		"cpu-clock", "task-clock", "weight", "cpu-time", "cpu_time", "cputime", "itimer", "time", "samples", "sample",
	}, strings.ToLower(name))
}

// areHalves reports whether one of perf's events counts only the user's time, and one only the kernel's.
func areHalves(a, b string) bool {
	half := func(name string) (user, kernel bool) {
		modifiers := name[strings.LastIndexAny(name, ":/")+1:]
		user, kernel = strings.Contains(modifiers, "u"), strings.Contains(modifiers, "k")
		return modifiers != name && user && !kernel, modifiers != name && kernel && !user
	}
	aUser, aKernel := half(a)
	bUser, bKernel := half(b)
	return isClock(b) && (aUser && bKernel || aKernel && bUser)
}

// Nanoseconds returns the CPU time of one sample, or the largest value if that overflows.
func (r Rule) Nanoseconds(values []int64, period int64) int64 {
	var sum int64
	for _, column := range r.Columns {
		sum += values[column]
	}
	if r.TimesPeriod {
		sum = times(sum, max(period, 0))
	}
	return times(sum, r.Unit)
}

func times(v, factor int64) int64 {
	switch {
	case factor > 0 && v > math.MaxInt64/factor:
		return math.MaxInt64
	case factor > 0 && v < math.MinInt64/factor:
		return math.MinInt64
	}
	return v * factor
}

// AddToProfile gives p the type of CPU time, if it has that under another name or implies it.
// Its default type stays.
func AddToProfile(p *model.Profile) {
	r, ok := ForProfile(p.Kind, p.Types, p.PeriodType)
	if !ok || r.Named {
		return
	}
	p.DefaultType, p.Types = p.Types[p.DefaultIndex()].Name, append(slices.Clip(p.Types), Type)
	for i := range p.Samples {
		s := &p.Samples[i]
		s.Values = append(slices.Clip(s.Values), r.Nanoseconds(s.Values, p.Period))
	}
}

// An Adder does what AddToProfile does for timestamped samples. Those that shared a Sampling still do.
type Adder map[*model.Sampling]*extended

type extended struct {
	model.Sampling
	rule Rule
}

// Add changes s, but nothing that it points to.
func (a Adder) Add(s *model.TimedSample) {
	e, known := a[s.Sampling]
	if !known {
		if r, ok := ForSamples(s.Sampling.Kind, s.Sampling.Types, s.Sampling.Interval); ok && !r.Named {
			e = &extended{*s.Sampling, r}
			e.DefaultType, e.Types = e.Types[e.DefaultIndex()].Name, append(slices.Clip(e.Types), Type)
		}
		a[s.Sampling] = e
	}
	if e != nil {
		s.Sampling, s.Values = &e.Sampling, append(slices.Clip(s.Values), e.rule.Nanoseconds(s.Values, int64(e.Interval)))
	}
}
