package blame

import (
	"time"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

// A bin adds up the terms of a stretch of time.
type bin struct {
	first, last time.Time
	session     store.SessionID // of the first term
	terms       int
	duration    float64

	cells    []cell // from profiles and timestamped samples
	distinct int    // how many cells there were when no path repeated

	summary   moments   // of all that came from summaries, which have no paths
	functions []float32 // the part of that which passes through each function
}

// A cell is the value of one path in one bin, and the variance that sampling gives it.
type cell struct {
	path            callpath.ID
	value, variance float32
}

// moments are a value, and the variance that sampling gives it.
type moments struct{ value, variance float64 }

func (m *moments) add(value, variance float64) { *m = moments{m.value + value, m.variance + variance} }

func (b *bin) isSummarised() bool { return b.summary.value > 0 }

func (b *bin) absorb(other *bin) {
	if b.terms == 0 || other.first.Before(b.first) {
		b.first, b.session = other.first, other.session
	}
	if other.last.After(b.last) {
		b.last = other.last
	}
	b.terms, b.duration, b.cells = b.terms+other.terms, b.duration+other.duration, append(b.cells, other.cells...)
	b.summary.add(other.summary.value, other.summary.variance)
	b.makeRoom(len(other.functions))
	for f, v := range other.functions {
		b.functions[f] += v
	}
}

func (b *bin) makeRoom(functions int) {
	b.functions = append(b.functions, make([]float32, max(functions-len(b.functions), 0))...)
}

// compactIfDue adds up the cells of each path, once they have doubled in number.
func (h *History) compactIfDue(b *bin) {
	if len(b.cells) < 2*b.distinct+1024 {
		return
	}
	h.positions = append(h.positions, make([]int32, len(h.stacks.Steps)-len(h.positions))...)
	merged := b.cells[:0]
	for _, c := range b.cells {
		if at := h.positions[c.path]; at > 0 {
			merged[at-1].value, merged[at-1].variance = merged[at-1].value+c.value, merged[at-1].variance+c.variance
		} else {
			merged = append(merged, c)
			h.positions[c.path] = int32(len(merged))
		}
	}
	for _, c := range merged {
		h.positions[c.path] = 0
	}
	b.cells, b.distinct = merged, len(merged)
}
