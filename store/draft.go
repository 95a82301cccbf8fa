package store

import "github.com/profstore/profstore/internal/wire"

// A draft is the entries of one write, which are published together.
type draft struct {
	*dictionary
	entries [][]byte

	hasSymbols       bool
	definitionsAdded int                   // of the pending ones for events
	onPublish        func(last BlockIndex) // may be nil
}

func (d *draft) add(entry []byte) { d.entries = append(d.entries, entry) }

// addSymbols adds the pending series and symbols.
func (d *draft) addSymbols() {
	d.entries, d.hasSymbols = append(d.entries, d.series.pending...), true
	if d.table.HasPending() {
		e := wire.Encoder{byte(kindSymbols)}
		d.table.EncodePending(&e)
		d.add(e)
	}
}

// addEventDefinitions adds the pending threads, marker types and names, and counters.
func (d *draft) addEventDefinitions() {
	d.entries = append(d.entries, d.forEvents.pending[d.definitionsAdded:]...)
	d.definitionsAdded = len(d.forEvents.pending)
}

func (d *draft) published(last BlockIndex) {
	if d.hasSymbols {
		d.series.pending = nil
		d.table.MarkWritten()
	}
	if d.definitionsAdded > 0 {
		d.forEvents.pending = nil
	}
	if d.onPublish != nil {
		d.onPublish(last)
	}
}

// reset empties the draft, and keeps its capacity.
func (d *draft) reset() {
	clear(d.entries)
	*d = draft{entries: d.entries[:0]}
}
