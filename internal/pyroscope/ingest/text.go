package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/internal/formats/jfr"
	"github.com/profstore/profstore/store"
)

// A textType is what the counts of a text stand for.
type textType struct {
	suffix string // of the app's name
	kind   store.Kind
	value  store.ValueType
}

// textTypes starts with the default, for a name that has no such suffix.
var textTypes = []textType{
	{".cpu", store.CPU, store.ValueType{Name: "cpu", Unit: "nanoseconds"}},
	{".itimer", store.CPU, store.ValueType{Name: "cpu", Unit: "nanoseconds"}},
	{".wall", store.Wall, store.ValueType{Name: "wall", Unit: "nanoseconds"}},
	{".alloc_objects", store.Heap, store.ValueType{Name: "alloc_objects", Unit: "count"}},
	{".alloc_space", store.Heap, store.ValueType{Name: "alloc_space", Unit: "bytes"}},
	{".inuse_objects", store.Heap, store.ValueType{Name: "inuse_objects", Unit: "count", Mode: store.Snapshot}},
	{".inuse_space", store.Heap, store.ValueType{Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot}},
	{".alloc_in_new_tlab_objects", store.Heap, store.ValueType{Name: "alloc_in_new_tlab_objects", Unit: "count"}},
	{".alloc_in_new_tlab_bytes", store.Heap, store.ValueType{Name: "alloc_in_new_tlab_bytes", Unit: "bytes"}},
	{".alloc_outside_tlab_objects", store.Heap, store.ValueType{Name: "alloc_outside_tlab_objects", Unit: "count"}},
	{".alloc_outside_tlab_bytes", store.Heap, store.ValueType{Name: "alloc_outside_tlab_bytes", Unit: "bytes"}},
	{".goroutines", store.Goroutine, store.ValueType{Name: "goroutine", Unit: "count", Mode: store.Snapshot}},
	{".mutex_count", store.Mutex, store.ValueType{Name: "contentions", Unit: "count"}},
	{".mutex_duration", store.Mutex, store.ValueType{Name: "delay", Unit: "nanoseconds"}},
	{".block_count", store.Block, store.ValueType{Name: "contentions", Unit: "count"}},
	{".block_duration", store.Block, store.ValueType{Name: "delay", Unit: "nanoseconds"}},
	{".lock_count", store.Block, store.ValueType{Name: "contentions", Unit: "count"}},
	{".lock_duration", store.Block, store.ValueType{Name: "delay", Unit: "nanoseconds"}},
	{".live", jfr.Live, store.ValueType{Name: "live", Unit: "count", Mode: store.Snapshot}},
	{".exceptions", "exceptions", store.ValueType{Name: "samples", Unit: "count"}},
}

// cutType returns the type that the app's name ends in, and removes that from the name. Without
// one it goes by the request's units and aggregation.
func (p *params) cutType() textType {
	for _, t := range textTypes {
		if app, ok := strings.CutSuffix(p.app, t.suffix); ok && app != "" {
			p.app = app
			return t
		}
	}
	suffix, known := map[string]string{
		"": ".cpu", "samples": ".cpu", "bytes": ".alloc_space", "objects": ".alloc_objects", "goroutines": ".goroutines",
		"lock_samples": ".lock_count", "lock_nanoseconds": ".lock_duration", "exceptions": ".exceptions",
	}[p.units]
	if p.averaged {
		suffix = strings.Replace(suffix, "alloc", "inuse", 1)
	}
	t := textType{kind: store.Kind(p.units), value: store.ValueType{Name: p.units, Unit: p.units}}
	switch {
	case known:
		t = textTypes[slices.IndexFunc(textTypes, func(t textType) bool { return t.suffix == suffix })]
	case p.unitIsTime():
		t = textTypes[0]
	}
	if p.averaged && t.kind == store.CPU { // a level of something, which is no time
		t = textType{kind: "level", value: store.ValueType{Name: "level", Unit: cmp.Or(p.units, "samples")}}
	}
	if p.averaged {
		t.value.Mode = store.Snapshot
	}
	return t
}

func (p *params) unitIsTime() bool {
	unit, _ := store.ValueType{Unit: p.units}.Base()
	return unit == "nanoseconds"
}

// parseText reads folded stacks. Samples of time keep their count, and get their time beside it.
func parseText(data []byte, from *params, source formats.Source) (formats.Content, error) {
	c, err := folded.Parse(data, source)
	if err != nil {
		return c, fmt.Errorf("read as folded stacks, since it is no pprof, JFR or speedscope file: %w", err)
	}
	p, t := c.Profile, from.cutType()
	if len(p.Samples) > 0 {
		if _, _, isCount := folded.Count(p, &p.Samples[0]); !isCount { // the text has named its own types
			return c, nil
		}
	}
	types, each := []store.ValueType{t.value}, int64(1)
	switch {
	case !isTime(t.kind):
	case from.unitIsTime():
		_, each = store.ValueType{Unit: from.units}.Base()
	default:
		types = append(formats.Counted(), t.value)
		p.PeriodType, p.Period, each = t.value, int64(from.period), int64(from.period)
	}
	for i := range p.Samples {
		s := &p.Samples[i]
		whole, fraction, _ := folded.Count(p, s)
		if math.Abs(float64(whole)+fraction) >= math.MaxInt64/float64(each) && each > 1 {
			return c, fmt.Errorf("%d samples of %v each: %w", s.Values[0], time.Duration(each), store.ErrOverflow)
		}
		s.Values = append(s.Values[:len(types)-1:len(types)-1], whole*each+int64(math.Round(fraction*float64(each))))
	}
	p.Kind, p.Types, p.Duration = t.kind, types, max(from.until.Sub(from.from), 0)
	return c, nil
}

// countEachLine turns a stack on each line into folded stacks.
func countEachLine(data []byte) (counted []byte) {
	for _, line := range formats.Lines(data) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			counted = append(append(counted, line...), " 1\n"...)
		}
	}
	return counted
}
