package ingest

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/folded"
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
	{".exceptions", "exceptions", store.ValueType{Name: "samples", Unit: "count"}},
}

// cutType returns the type that the app's name ends in, and removes that from the name.
func (p *params) cutType() textType {
	for _, m := range textTypes {
		if app, ok := strings.CutSuffix(p.app, m.suffix); ok && app != "" {
			p.app = app
			return m
		}
	}
	return textTypes[0]
}

// parseText reads folded stacks. Samples of time keep their count, and get their time beside it.
func parseText(data []byte, from *params, source formats.Source) (formats.Content, error) {
	c, err := folded.Parse(data, source)
	if err != nil {
		return c, fmt.Errorf("read as folded stacks (other formats need format=pprof, jfr or speedscope): %w", err)
	}
	p, m := c.Profile, from.cutType()
	p.Kind, p.Duration = m.kind, max(from.until.Sub(from.from), 0)
	if m.kind != store.CPU && m.kind != store.Wall {
		p.Types = []store.ValueType{m.value}
		return c, nil
	}
	p.Types, p.PeriodType, p.Period = append(p.Types, m.value), m.value, int64(from.period)
	for i := range p.Samples {
		count := max(p.Samples[i].Values[0], 0)
		if count > math.MaxInt64/p.Period {
			return c, fmt.Errorf("%d samples of %v each: %w", count, from.period, store.ErrOverflow)
		}
		p.Samples[i].Values = []int64{count, count * p.Period}
	}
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
