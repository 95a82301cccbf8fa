// Package tracefile cuts a Go execution trace into its generations. Each holds about a second, has
// its own strings and stacks, and behind the file's header is a trace of its own. The package reads
// no events, so that a program which records itself need not link a parser.
package tracefile

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/wire"
)

// HeaderSize is the length of the header, which names the Go version.
const HeaderSize = 16

// The minor versions of Go that changed what this package reads.
const (
	FirstWithGenerations = 22
	firstWithEndMarks    = 26
)

// Event types, as in Go's internal/trace/tracev2.
const (
	evEventBatch        = 1
	evFrequency         = 8
	evExperimentalBatch = 49
	evSync              = 50
	evClockSnapshot     = 51
	evEndOfGeneration   = 52
)

// Version returns N for data that starts with "go 1.N trace".
func Version(data []byte) (minor int, ok bool) {
	rest, isGo := bytes.CutPrefix(data[:min(len(data), HeaderSize)], []byte("go 1."))
	number, _, isTrace := bytes.Cut(rest, []byte(" trace\x00"))
	minor, err := strconv.Atoi(string(number))
	return minor, isGo && isTrace && err == nil
}

// A Generation is a part of the data that was split.
type Generation struct {
	Number  uint64
	Start   time.Time // zero before Go 1.25
	Batches []byte
}

// File returns g as a trace, given one with the same header.
func (g *Generation) File(trace []byte) []byte {
	return append(trace[:HeaderSize:HeaderSize], g.Batches...)
}

// Split returns the whole generations of a trace from Go 1.22 or later. With an error, it returns those
// before the fault. Before Go 1.26, only a parser can tell whether the last one is whole.
func Split(trace []byte) (whole []Generation, err error) {
	minor, _ := Version(trace)
	var g Generation
	from, d := HeaderSize, wire.NewDecoder(trace)
	finish := func(at int) {
		g.Batches = trace[from:at]
		whole, g, from = append(whole, g), Generation{}, at
	}
	for d.Raw(HeaderSize); d.Len() > 0; {
		at := len(trace) - d.Len()
		kind := d.Byte()
		switch kind {
		case evEndOfGeneration:
			finish(at + 1)
			continue
		case evExperimentalBatch:
			d.Byte()
		case evEventBatch:
		default:
			return whole, fmt.Errorf("it is damaged at byte %d", at)
		}
		number, _, _ := d.Uvarint(), d.Uvarint(), d.Uvarint() // the others are a thread and a time
		if d.Err() == nil && minor < firstWithEndMarks && at > from && number != g.Number {
			finish(at)
		}
		g.Number = number
		if batch := d.Bytes(); kind == evEventBatch && len(batch) > 0 && batch[0] == evSync {
			g.Start = wallClock(batch[1:])
		}
	}
	if d.Err() != nil || from < len(trace) && minor >= firstWithEndMarks {
		return whole, fmt.Errorf("it is cut short after %d bytes", len(trace))
	}
	if from < len(trace) {
		finish(len(trace))
	}
	return whole, nil
}

func wallClock(syncBatch []byte) time.Time {
	for d := wire.NewDecoder(syncBatch); d.Len() > 0; {
		switch d.Byte() {
		case evFrequency:
			d.Uvarint()
		case evClockSnapshot:
			_, _ = d.Uvarint(), d.Uvarint() // two other clocks
			return time.Unix(int64(d.Uvarint()), int64(d.Uvarint()))
		}
	}
	return time.Time{}
}
