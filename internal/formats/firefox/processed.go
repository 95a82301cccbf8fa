package firefox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// The versions in which something moved that its presence alone does not give away.
const (
	sharedStringsSince = 56
	sharedTablesSince  = 60
	frameFlagsSince    = 71
	funcFlagsSince     = 75
)

// allocationKind is that of the tables into which the Profiler turns allocation markers.
const allocationKind = "allocations"

// A storedThread is a thread with all that any version may give it.
type storedThread struct {
	thread
	tables
	StringTable struct {
		Strings []string `json:"_array"`
	} `json:"stringTable"` // what some tools saved in place of stringArray
	JSAllocations     *sampleTable `json:"jsAllocations"`
	NativeAllocations *sampleTable `json:"nativeAllocations"`
}

type processedReader struct {
	*parser
	document[json.RawMessage]
	mappings     []*store.Mapping
	sharedStacks []*store.Stack
	paused       map[systemID]bool // each thread repeats the pauses of its process
}

func (p *parser) readProcessed(data []byte) error {
	r := &processedReader{parser: p, paused: map[systemID]bool{}}
	if err := decode(data, &r.document); err != nil {
		return err
	}
	p.Program, p.own = r.Meta.Product, r.Meta.Own
	p.declare(r.Meta.Schemas)
	for _, lib := range r.Libs {
		r.mappings = append(r.mappings, lib.mapping())
	}
	if r.Meta.Version >= sharedTablesSince && p.err == nil {
		if r.sharedStacks = r.readStacks(&r.Shared); p.err != nil {
			return fmt.Errorf("shared: %w", p.err)
		}
	}
	p.eachRow("threads", len(r.Threads), func(i int) {
		var t storedThread
		if p.err = decode(r.Threads[i], &t); p.err == nil {
			r.addThread(&t)
		}
	})
	start := clock(r.Meta.StartTime)
	p.eachRow("counters", len(r.Counters), func(i int) {
		c := &r.Counters[i]
		unit := c.Display.Unit
		if p.own == nil && (unit == "" || unit == "percent") { // of the graph, and not of the counts
			unit = c.unit()
		}
		if c.Groups == nil {
			p.addCounter(start, c.counterHead, unit, p.id(c.PID), &c.Samples)
		}
		for _, group := range c.Groups {
			p.addCounter(start, c.counterHead, unit, p.id(c.PID), &group.Samples)
		}
	})
	for _, o := range r.Overheads {
		p.addOverheads(start, p.id(o.PID), &o.Samples)
	}
	return p.err
}

func (r *processedReader) addThread(t *storedThread) {
	switch {
	case r.Meta.Version >= sharedStringsSince:
		t.Strings, t.Sources = r.Shared.Strings, r.Shared.Sources
	case t.Strings == nil:
		t.Strings = t.StringTable.Strings
	}
	s := &scope{meta: &r.Meta, thread: r.thread(&t.identity), strings: t.Strings, stacks: r.sharedStacks}
	if r.Meta.Version < sharedTablesSince {
		s.stacks = r.readStacks(&t.tables)
	}
	r.addSamples(s, "samples", &t.Samples, r.measureOf(t.Samples.WeightType))
	if t.JSAllocations != nil {
		r.addSamples(s, "jsAllocations", t.JSAllocations, measure{allocationKind, "js", "bytes"})
	}
	if t.NativeAllocations != nil {
		r.addSamples(s, "nativeAllocations", t.NativeAllocations, measure{allocationKind, "native", "bytes"})
	}
	r.addMarkers(s, &t.Markers)
	if !r.paused[t.PID] && len(t.Pauses) > 0 {
		// The Profiler moves a child's other times to the parent's clock, but not these.
		r.addPauses(s.start(), t.ProcessStartupTime, t.Pauses)
		r.paused[t.PID] = true
	}
}

func (r *processedReader) readStacks(t *tables) []*store.Stack {
	r.applyFlags(t)
	if !r.within(max(len(t.Funcs.Name), len(t.Frames.Func)), formats.MaxEntries, "frames in a table") {
		return nil
	}
	functions := make([]function, len(t.Funcs.Name))
	r.eachRow("funcTable", len(functions), func(i int) { functions[i] = r.readFunction(t, i) })
	frames := make([]*store.Frame, len(t.Frames.Func))
	r.eachRow("frameTable", len(frames), func(i int) {
		frames[i] = r.readFrame(&t.Frames, i, pick(r.parser, functions, t.Frames.Func[i], "func"))
	})
	prefix := t.Stacks.Prefix
	if prefix == nil {
		prefix = slices.Clone(t.Stacks.PrefixOffset)
		for i, offset := range prefix {
			if prefix[i] = float64(i) - offset; offset == 0 {
				prefix[i] = null
			} else if prefix[i] == -1 { // which would pass for none
				r.fail("stackTable[%d]: its prefixOffset leads out of the table", i)
			}
		}
	}
	r.rows("stackTable", t.Stacks.Length, t.Stacks.Frame, prefix)
	return r.stacks(frames, t.Stacks.Frame, prefix)
}

type function struct {
	store.Line
	mapping *store.Mapping
}

func (r *processedReader) readFunction(t *tables, i int) (f function) {
	p, funcs := r.parser, &t.Funcs
	file := funcs.FileName.at(i)
	if source := funcs.Source.at(i); !isNull(source) {
		file = pick(p, t.Sources.Filename, source, "source")
	}
	f.Function, f.File = pick(p, t.Strings, funcs.Name[i], "name"), pickOptional(p, t.Strings, file, "file")
	f.StartLine, f.Column = orZero(funcs.Line.at(i)), orZero(funcs.Column.at(i))
	if resource := funcs.Resource.at(i); !isNull(resource) && resource != -1 {
		if pick(p, t.Resources.Name, resource, "resource"); p.err == nil {
			f.mapping = pickOptional(p, r.mappings, t.Resources.Lib.at(int(resource)), "library")
		}
	}
	return f
}

func (r *processedReader) readFrame(t *frameTable, i int, f function) *store.Frame {
	frame := &store.Frame{
		Mapping:  cmp.Or(pickOptional(r.parser, r.mappings, t.Lib.at(i), "library"), f.mapping),
		Category: r.category(&r.Meta, t.Category.at(i)),
	}
	named, isAddress := parseAddress(f.Function)
	if offset := t.Address.at(i); frame.Mapping != nil && offset >= 0 && offset < 1<<63 {
		frame.Address = uint64(offset)
		frame.Mapping.Limit = max(frame.Mapping.Limit, frame.Address+1) // the file does not say
		if isAddress || r.own != nil && f.File == "" && f.Function == frame.Names()[0] {
			return frame
		}
	} else if isAddress {
		frame.Mapping, frame.Address = nil, named
		return frame
	}
	line := f.Line
	if n := orZero(t.Line.at(i)); n != 0 {
		line.Line, line.Column = n, orZero(t.Column.at(i))
	} else if r.own == nil {
		line.Line = line.StartLine
	}
	frame.Lines = []store.Line{line}
	return frame
}
