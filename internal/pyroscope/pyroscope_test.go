package pyroscope

import (
	"maps"
	"testing"

	"github.com/profstore/profstore/store"
)

func TestTypesHaveTheIDsThatDashboardsUse(t *testing.T) {
	for id, want := range map[string]Type{
		"process_cpu:cpu:nanoseconds:cpu:nanoseconds":  {store.CPU, "cpu", "nanoseconds"},
		"process_cpu:samples:count:cpu:nanoseconds":    {store.CPU, "samples", "count"},
		"process_cpu:cpu:nanoseconds:wall:nanoseconds": {store.Wall, "cpu", "nanoseconds"},
		"wall:wall:nanoseconds:wall:nanoseconds":       {store.Wall, "wall", "nanoseconds"},
		"memory:alloc_objects:count:space:bytes":       {store.Heap, "alloc_objects", "count"},
		"mutex:delay:nanoseconds:contentions:count":    {store.Mutex, "delay", "nanoseconds"},
		"block:delay:nanoseconds:contentions:count":    {store.Block, "delay", "nanoseconds"},
		"goroutine:goroutine:count:goroutine:count":    {store.Goroutine, "goroutine", "count"},
		"process_cpu:cycles%3Au:count:cpu:nanoseconds": {store.CPU, "cycles:u", "count"},
		"%6Demory:pages%25:count:pages%25:count":       {"memory", "pages%", "count"},
	} {
		if got, err := ParseType(id); got != want || err != nil {
			t.Errorf("ParseType(%q) = %v, %v; want %v", id, got, err, want)
		}
		if got := want.ID(); got != id {
			t.Errorf("%v has the ID %q, want %q", want, got, id)
		}
	}
}

func TestOtherSpellingsOfAType(t *testing.T) {
	for id, want := range map[string]Type{
		"memory:inuse_space:bytes:inuse_space:bytes": {store.Heap, "inuse_space", "bytes"},
		"memory:alloc_space:bytes:space:bytes:delta": {store.Heap, "alloc_space", "bytes"},
		"goroutines:goroutine:count:goroutine:count": {store.Goroutine, "goroutine", "count"},
	} {
		if got, err := ParseType(id); got != want || err != nil {
			t.Errorf("ParseType(%q) = %v, %v; want %v", id, got, err, want)
		}
	}
	if _, err := ParseType("process_cpu"); err == nil {
		t.Error("a name alone passed for an ID")
	}
}

func TestLabelsComeBackAsTheyWereSent(t *testing.T) {
	opts := SessionOf(map[string]string{LabelService: "api", "env": "prod", "zone": "", LabelRun: "1f", "__delta__": "false"})
	got := LabelsOf(&store.SessionInfo{Name: opts.Name, Labels: opts.Labels}, TypeOf(store.CPU, store.ValueType{Name: "cpu", Unit: "ms"}))
	want := map[string]string{
		LabelService: "api", "env": "prod", LabelRun: "1f", LabelProfileType: "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
		LabelName: "process_cpu", LabelType: "cpu", LabelUnit: "nanoseconds", LabelPeriodType: "cpu", LabelPeriodUnit: "nanoseconds",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
