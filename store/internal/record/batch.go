package record

import (
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/model"
)

// A Batch is the entries that are committed together.
type Batch struct {
	*Dictionary
	Entries [][]byte

	hasSymbols       bool
	definitionsAdded int                         // of the pending ones for events
	OnPublish        func(last model.BlockIndex) // may be nil
}

// Add adds an entry, which it does not copy.
func (b *Batch) Add(entry []byte) { b.Entries = append(b.Entries, entry) }

// AddSymbols adds the pending series and symbols.
func (b *Batch) AddSymbols() {
	b.Entries, b.hasSymbols = append(b.Entries, b.series.pending...), true
	if b.Table.HasPending() {
		e := wire.Encoder{byte(KindSymbols)}
		b.Table.EncodePending(&e)
		b.Add(e)
	}
}

// AddEventDefinitions adds the pending threads, marker types and names, and counters.
func (b *Batch) AddEventDefinitions() {
	b.Entries = append(b.Entries, b.forEvents.pending[b.definitionsAdded:]...)
	b.definitionsAdded = len(b.forEvents.pending)
}

// Published notes that the chunk has the batch, whose last block is at the index.
func (b *Batch) Published(last model.BlockIndex) {
	if b.hasSymbols {
		b.series.pending = nil
		b.Table.MarkWritten()
	}
	if b.definitionsAdded > 0 {
		b.forEvents.pending = nil
	}
	if b.OnPublish != nil {
		b.OnPublish(last)
	}
}

// Reset empties the batch, and keeps its capacity.
func (b *Batch) Reset() {
	clear(b.Entries)
	*b = Batch{Entries: b.Entries[:0]}
}
