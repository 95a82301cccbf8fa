package render

import (
	"fmt"
	"math"
	"strconv"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// CounterTable returns an empty table of counters' values.
func CounterTable() Table[events.CounterValue] {
	return Table[events.CounterValue]{term.NewTable("TIME", ">SESSION", ">VALUE", "COUNTER"), counterCells}
}

// CounterGroupTable returns an empty table of a summary of counters.
func CounterGroupTable() Table[events.CounterGroup] {
	return Table[events.CounterGroup]{term.NewTable(">SESSION", ">VALUES", ">FIRST", ">LAST", ">MIN", ">MAX", "COUNTER"), counterGroupCells}
}

func counterCells(v *events.CounterValue) []string {
	title := counterTitle(v.CounterName)
	level := func(value float64) string { return counterLevel(v.CounterName, value) }
	if s := v.Summary; s != nil {
		title += fmt.Sprintf(" (the last of %s, from %s to %s, mean %s)", term.Number(s.Count), level(s.Min), level(s.Max), level(s.Mean))
	}
	return []string{PreciseTime(v.Time), v.Session.String(), level(v.Value), title}
}

func counterGroupCells(g *events.CounterGroup) []string {
	level := func(v float64) string { return counterLevel(g.CounterName, v) }
	return []string{g.Session.String(), term.Number(g.Count), level(g.First), level(g.Last), level(g.Min), level(g.Max), counterTitle(g.CounterName)}
}

// counterTitle returns the name, with the process if the session has several.
func counterTitle(c events.CounterName) string {
	if c.PID == 0 {
		return c.Name
	}
	return c.Name + " (pid " + strconv.FormatInt(c.PID, 10) + ")"
}

// counterLevel shows a value of a counter in its unit.
func counterLevel(c events.CounterName, v float64) string {
	base, factor := store.ValueType{Unit: c.Unit}.Base()
	if scaled := v * float64(factor); math.Abs(scaled) < 1<<62 && (base == "bytes" || base == "nanoseconds") {
		return term.Value(int64(scaled), base, 1)
	}
	text := strconv.FormatFloat(v, 'g', 6, 64)
	if v == math.Trunc(v) && math.Abs(v) < 1<<62 {
		text = term.Number(int64(v))
	}
	if c.Unit != "" && c.Unit != "count" {
		text += " " + c.Unit
	}
	return text
}
