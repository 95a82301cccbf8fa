// Package perf reads the text that "perf script" prints, with any of its usual fields, and the
// like text of Android's simpleperf.
//
// A sample is a head, which names its thread, time and event. The head ends with the sampled
// instruction, or else is followed by the frames of a call chain and a blank line.
package perf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// Parse reads timestamped samples. They have the type samples/count, and a type for the periods
// of each event. The first is at from.Time, unless the text ties its clock to the wall's.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	atMost := countHeads(data)
	if err := formats.Within(atMost, formats.MaxEvents, "samples and other lines outside call chains"); err != nil {
		return formats.Content{}, err
	}
	p := newParser(data, from, atMost)
	if err := p.lines(data); err != nil {
		return formats.Content{}, err
	}
	return p.finish()
}

// newParser takes the start of a text, to see how it is laid out.
func newParser(start []byte, from formats.Source, samples int) *parser {
	seen := survey(start)
	return &parser{
		timed: seen.hasTimes(), chained: seen.chains > 0,
		clock:   clock{start: from.Time, deltas: seen.hasTimes() && areDeltas(seen.times)},
		chain:   newChain(samples),
		threads: threads{byText: map[string]*store.Thread{}, processes: map[int64]string{}},
		events:  events{byName: map[string]*event{}},
	}
}

func (p *parser) lines(text []byte) error {
	for _, line := range formats.Lines(text) {
		if p.number++; len(line) > 0 {
			p.filled++
		}
		if err := p.line(p.number, line); err != nil {
			return fmt.Errorf("line %d: %w", p.number, err)
		}
	}
	return nil
}

func (p *parser) finish() (formats.Content, error) {
	if err := p.endSample(); err != nil {
		return formats.Content{}, err
	}
	if len(p.samples) == 0 {
		return formats.Content{}, errors.New("the output of perf script holds no samples")
	}
	if err := p.skipped.CheckFew(p.filled / 2); err != nil {
		return formats.Content{}, err
	}
	c := p.take()
	c.Warnings = slices.Concat(p.skipped.Warning("skipped %s of no sample"), p.lost.Warning("perf tells in %s that it lost samples"), c.Warnings)
	return c, nil
}

// take returns the samples that have been read, and forgets them and their stacks.
func (p *parser) take() formats.Content {
	p.threads.identify()
	p.clock.set(p.samples, p.timed)
	samples, stacks := make([]store.TimedSample, len(p.samples)), p.chain.stacks()
	for i, s := range p.samples {
		samples[i] = store.TimedSample{Time: p.clock.date(s.clock), Thread: s.thread, Stack: stacks.Of(s.path)}
	}
	c := formats.Content{Program: p.chain.program(), Timeline: store.Timeline{Samples: samples}, Warnings: p.events.weigh(samples, p.samples)}
	p.samples, p.chain = p.samples[:0], newChain(0)
	return c
}

// countHeads returns how many samples a text has at most, at a small part of the cost of reading them.
func countHeads(data []byte) (n int) {
	inChain := false // a frame continues a sample
	for _, line := range formats.Lines(data) {
		if len(line) > 0 && (!inChain || line[0] != '\t' && !isLooseFrame(line)) {
			n++
		}
		if inChain = len(line) > 0; n > formats.MaxEvents {
			break
		}
	}
	return n
}

// A sample gets its time, stack and values at the end, when the first moment and all events are known.
type sample struct {
	measure
	clock  time.Duration
	thread *store.Thread
	path   formats.Path
}

type parser struct {
	timed   bool // the heads have the field "time"
	chained bool // call chains follow heads that do not, so a line like a frame is no sample of its own

	// emit, while it is set, waits to be given the samples up to the next head.
	emit           func(formats.Content)
	number, filled int // lines, and those that are not empty

	chain   chain
	threads threads
	events  events
	clock   clock

	samples []sample

	open       bool   // the last sample may get more frames
	depth      int    // how many lines of them it has
	afterFrame bool   // the last line was one
	maybeHead  []byte // the last line, which is an untimed head if frames follow

	skipped, lost formats.OddLines
}

func (p *parser) line(number int, line []byte) error {
	afterFrame, maybeHead := p.afterFrame, p.maybeHead
	p.afterFrame, p.maybeHead = false, nil
	if len(line) == 0 {
		return p.endSample()
	}
	if p.timed && line[0] != '\t' {
		if h, ok := parseTimedHead(line); ok && !isComment(line, h) {
			return p.startSample(number, line, h)
		}
	}
	switch {
	case afterFrame && isSourceLine(line):
		p.chain.addSourceLine(line)
		return nil
	case isFrame(line) && line[0] == '\t',
		isLooseFrame(line) && (p.timed && p.open || !p.timed && p.chained && (p.open || isUntimedHead(maybeHead))),
		isFrame(line) && p.timed && p.open:
		if !p.open && !p.timed {
			if err := p.startSample(number, maybeHead, parseUntimedHead(maybeHead)); err != nil {
				return err
			}
		}
		if p.open {
			return p.addFrame(line)
		}
	case isDetail(line):
		return nil
	case line[0] == '#':
		p.maybeHead = line
		p.clock.comment(line)
		return nil
	case !p.timed:
		if h := parseUntimedHead(line); h.place != nil || h.event != nil && line[len(line)-1] == ':' || isSideBand(line) {
			return p.startSample(number, line, h)
		}
		p.maybeHead = line
		return p.endSample()
	}
	if isSideBand(line) {
		return nil
	}
	p.skipped.Add(number, line)
	return nil
}

// isComment tells a line of the header from a sample of the thread "#1".
func isComment(line []byte, h head) bool {
	name, _ := lastWord(h.thread)
	return bytes.HasPrefix(line, []byte("# ")) && len(name) > maxThreadName
}

// isSideBand reports whether a line is one of those that --show-task-events and its like add.
func isSideBand(line []byte) bool { return bytes.Contains(line, []byte("PERF_RECORD_")) }

// isDetail reports whether a line holds source code, instructions, registers or the like.
func isDetail(line []byte) bool {
	word, _ := firstWord(line)
	return line[0] == '|' || string(word) == "ilen:" || string(word) == "insn:" || string(word) == "IPC:" || bytes.HasPrefix(word, []byte("ABI:"))
}

func (p *parser) startSample(number int, line []byte, h head) error {
	if err := p.endSample(); err != nil {
		return err
	}
	h.clock = p.clock.read(h.clock)
	if h.period == nil && isSideBand(line) {
		if bytes.Contains(line, []byte("PERF_RECORD_LOST")) {
			p.lost.Add(number, line)
		}
		return nil
	}
	if emit := p.emit; emit != nil && len(p.samples) > 0 {
		part := p.take()
		p.emit, part.Warnings = nil, nil // the last part has them all
		emit(part)
	}
	thread, err := p.threads.get(h.thread)
	if err != nil {
		return err
	}
	m := measure{period: 1, cpu: h.cpu}
	if m.event, err = p.events.get(h.event); err != nil {
		return err
	}
	if h.period != nil {
		if m.period, err = strconv.ParseInt(string(h.period), 10, 64); err != nil {
			return fmt.Errorf("the period %.40s: %w", h.period, store.ErrOverflow)
		}
		m.event.hasPeriod = true
	}
	if err := formats.Within(len(p.samples)+1, formats.MaxEvents, "samples"); err != nil {
		return err
	}
	p.samples = append(p.samples, sample{measure: m, clock: h.clock, thread: thread})
	p.open, p.depth, p.afterFrame = true, 0, h.place != nil
	if h.place != nil {
		return p.chain.addFunction(h.place)
	}
	return nil
}

func (p *parser) addFrame(line []byte) error {
	if p.depth == 0 {
		p.chain.text = p.chain.text[:0] // before a call chain, the head's address was one of data
	}
	p.depth, p.afterFrame = p.depth+1, true
	return cmp.Or(formats.CheckDepth(p.depth), p.chain.addFunction(line))
}

func (p *parser) endSample() (err error) {
	if p.open {
		p.open = false
		p.samples[len(p.samples)-1].path, err = p.chain.end()
	}
	return err
}
