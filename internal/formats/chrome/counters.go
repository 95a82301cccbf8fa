package chrome

import (
	"cmp"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

const maxCounters = 1 << 16

// addCounters adds a counter event, each of whose arguments is the level of a series.
func (t *trace) addCounters(e *event, when time.Time) error {
	name, before := clip(cmp.Or(e.name, "(unnamed)")), len(t.Timeline.Counters)
	if e.id != "" && e.id != "0x0" { // which Node gives every counter
		name += "[" + clip(e.id) + "]"
	}
	for series, text := range rawjson.Members(e.args) {
		level, ok := rawjson.Float(text)
		if !ok {
			continue
		}
		c := store.Counter{Name: name, Category: clip(e.category), PID: e.thread.PID}
		if series := t.key(series); series != "value" && series != "data" && series != name && series != "" {
			c.Name += " " + series
		}
		if t.counters[c] == nil {
			t.counters[c] = new(c)
		}
		t.Timeline.Counters = append(t.Timeline.Counters, store.CounterValue{Counter: t.counters[c], Time: when, Value: level})
		if err := formats.Within(len(t.counters), maxCounters, "counters"); err != nil {
			return err
		}
	}
	if len(t.Timeline.Counters) == before {
		t.leftOut["of counters with no number"]++
	}
	return nil
}
