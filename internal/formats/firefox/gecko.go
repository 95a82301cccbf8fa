package firefox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

type geckoProcess struct {
	Meta     *meta             `json:"meta"`
	Libs     []*geckoLibrary   `json:"libs"`
	Threads  []json.RawMessage `json:"threads"`
	Counters []json.RawMessage `json:"counters"`
	Pauses   []pausedRange     `json:"pausedRanges"`
	Overhead struct {
		Samples geckoTable `json:"samples"`
	} `json:"profilerOverhead"`
	Children []*geckoProcess `json:"processes"`

	types map[string]*markerType
}

type geckoThread struct {
	identity
	Strings []string   `json:"stringTable"`
	Frames  geckoTable `json:"frameTable"`
	Stacks  geckoTable `json:"stackTable"`
	Samples geckoTable `json:"samples"`
	Markers geckoTable `json:"markers"`
}

type geckoCounter struct {
	counterHead
	Samples geckoTable `json:"samples"`
	Groups  []struct {
		Samples geckoTable `json:"samples"`
	} `json:"sample_groups"` // to 28
}

// A geckoTable is a list of rows, whose trailing cells may be left out.
type geckoTable struct {
	Schema map[string]int  `json:"schema"`
	Data   json.RawMessage `json:"data"`
}

// cells calls visit with each row's cell of a column, which is nil if it is left out.
func (t *geckoTable) cells(name string, visit func([]byte)) {
	position, ok := t.Schema[name]
	if !ok {
		position = -1
	}
	for row := range rawjson.Elements(t.Data) {
		var found []byte
		i := 0
		for cell := range rawjson.Elements(row) {
			if i == position {
				found = cell
			}
			if i++; i > position {
				break
			}
		}
		visit(found)
	}
}

func (t *geckoTable) column(name string) (c column) {
	t.cells(name, func(cell []byte) { c.add(number(cell)) })
	return c
}

// require fails unless a table that has rows has the named columns.
func (p *parser) require(table string, t *geckoTable, columns ...string) {
	if len(t.Data) > 0 && t.Data[0] != '[' {
		p.fail("%s: its data is not a list", table)
	}
	for _, name := range columns {
		if _, ok := t.Schema[name]; !ok && rawjson.Len(t.Data) > 0 {
			p.fail("%s: its schema has no %s", table, name)
		}
	}
}

func (p *parser) readGecko(data []byte) error {
	var root geckoProcess
	if err := decode(data, &root); err != nil {
		return err
	}
	p.Program = root.inherit(&meta{}).Product
	// A type may be declared only by a process other than the one that uses it.
	p.eachProcess(&root, func(process *geckoProcess) { process.types = p.declare(process.Meta.Schemas) })
	p.eachProcess(&root, p.addProcess)
	return p.err
}

func (p *parser) eachProcess(process *geckoProcess, visit func(*geckoProcess)) {
	type place struct {
		*geckoProcess
		parent   *place
		position int
	}
	for queue := []*place{{geckoProcess: process}}; len(queue) > 0 && p.err == nil; queue = queue[1:] {
		at := queue[0]
		if visit(at.geckoProcess); p.err != nil {
			var path []byte
			for ; at.parent != nil; at = at.parent {
				path = append(fmt.Appendf(nil, "processes[%d]: ", at.position), path...)
			}
			p.err = fmt.Errorf("%s%w", path, p.err)
			return
		}
		for i, child := range at.Children {
			if child != nil {
				child.inherit(at.Meta)
				queue = append(queue, &place{child, at, i})
			}
		}
	}
}

// inherit fills in what a process's meta leaves to its parent's.
func (g *geckoProcess) inherit(parent *meta) *meta {
	if g.Meta == nil {
		g.Meta = &meta{}
	}
	m := g.Meta
	m.StartTime, m.Interval = cmp.Or(m.StartTime, parent.StartTime), cmp.Or(m.Interval, parent.Interval)
	m.SampleUnits = cmp.Or(m.SampleUnits, parent.SampleUnits)
	if m.Categories == nil {
		m.Categories = parent.Categories
	}
	return m
}

func (p *parser) addProcess(g *geckoProcess) {
	space, start := newAddressSpace(g.Libs), clock(g.Meta.StartTime)
	var pid int64 // which only its threads state
	p.eachRow("threads", len(g.Threads), func(i int) {
		var t geckoThread
		if p.err = decode(g.Threads[i], &t); p.err == nil {
			s := &scope{meta: g.Meta, gecko: true, types: g.types, thread: p.thread(&t.identity), strings: t.Strings}
			p.addGeckoThread(s, &t, space)
			pid = cmp.Or(pid, s.thread.PID)
		}
	})
	p.eachRow("counters", len(g.Counters), func(i int) {
		var c geckoCounter
		p.err = decode(g.Counters[i], &c)
		add := func(t *geckoTable) {
			p.addCounter(start, c.counterHead, c.unit(), pid, &counterTable{
				timeColumn: timeColumn{Time: t.column("time")}, Count: t.column("count"), Number: t.column("number"),
			})
		}
		if c.Groups == nil {
			add(&c.Samples)
		}
		for _, group := range c.Groups {
			add(&group.Samples)
		}
	})
	p.addPauses(start, 0, g.Pauses)

	t := &g.Overhead.Samples
	times := t.column("time")
	for i := range times {
		times[i] /= 1000 // here alone they are microseconds
	}
	p.addOverheads(start, pid, &overheadTable{
		Time: times, Locking: t.column("locking"), Cleaning: t.column("expiredMarkerCleaning"),
		Counters: t.column("counters"), Threads: t.column("threads"),
	})
}

func (p *parser) addGeckoThread(s *scope, t *geckoThread, space addressSpace) {
	p.require("stackTable", &t.Stacks, "prefix", "frame")
	p.require("samples", &t.Samples, "stack", "time")
	p.require("markers", &t.Markers, "name", "phase")
	p.err = cmp.Or(p.err,
		checkRows(t.Frames.Data, formats.MaxEntries, "frames in a table"), checkRows(t.Stacks.Data, maxRows, "rows in a table"),
		checkRows(t.Samples.Data, formats.MaxEvents, "samples and events"), checkRows(t.Markers.Data, formats.MaxEvents, "samples and events"))
	if p.err != nil {
		return
	}
	s.stacks = p.stacks(p.geckoFrames(s, &t.Frames, space), t.Stacks.column("frame"), t.Stacks.column("prefix"))

	samples := sampleTable{timeColumn: timeColumn{Time: t.Samples.column("time")}, Stack: t.Samples.column("stack")}
	if _, ok := t.Samples.Schema["threadCPUDelta"]; ok {
		samples.CPU = t.Samples.column("threadCPUDelta")
	}
	p.addSamples(s, "samples", &samples, p.measureOf(weightSamples))

	m := &t.Markers
	table := markerTable{
		Name: m.column("name"), Start: m.column("startTime"), End: m.column("endTime"),
		Phase: m.column("phase"), Category: m.column("category"),
	}
	m.cells("data", func(cell []byte) { table.Data = append(table.Data, cell) })
	p.addMarkers(s, &table)
}

func (p *parser) geckoFrames(s *scope, t *geckoTable, space addressSpace) []*store.Frame {
	locations, lines, columns, categories := t.column("location"), t.column("line"), t.column("column"), t.column("category")
	frames := make([]*store.Frame, len(locations))
	parsed := map[float64]store.Frame{}
	p.eachRow("frameTable", len(locations), func(i int) {
		frame, ok := parsed[locations[i]]
		if !ok {
			frame = space.parseLocation(pick(p, s.strings, locations[i], "location"))
			parsed[locations[i]] = frame
		}
		if line := orZero(lines[i]); line != 0 && len(frame.Lines) > 0 {
			frame.Lines = slices.Clone(frame.Lines)
			frame.Lines[0].Line, frame.Lines[0].Column = line, orZero(columns[i])
		}
		frame.Category = p.category(s.meta, categories[i])
		frames[i] = &frame
	})
	return frames
}

// geckoMarkerStack returns the stack in a payload, which has the shape of a thread with
// one sample.
func (p *parser) geckoMarkerStack(s *scope, samples []byte) *store.Stack {
	var t geckoTable
	if err := decode(samples, &t); err != nil {
		p.fail("its stack: %w", err)
	}
	return pickOptional(p, s.stacks, t.column("stack").at(0), "stack")
}
