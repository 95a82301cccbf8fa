package chunkmgr

import "time"

const (
	minStep = 8 << 10
	maxStep = 1 << 20

	// A writer is fast above this many bytes a second. Faulting pages in ahead of it
	// dirties them, which for a slow writer would only be written to disk twice.
	fastRate = 8 << 20
	// The rate is judged over at least this much, so that one large write is no trend.
	rateWindow = 256 << 10
)

// pace decides how far ahead of a writer to work. Steps start small, so that a
// process that dies young leaves almost no empty space behind.
type pace struct {
	offset   int64 // in the current chunk, at the last look
	prepared int64 // how far background work in the current chunk has been ordered
	total    int64 // bytes written in all chunks

	windowStart time.Time
	windowTotal int64 // total at windowStart
	fast        bool
}

// enter notes that writing goes on at an offset of another chunk.
func (p *pace) enter(offset int64) { p.offset, p.prepared = offset, offset }

// observe notes that the writer has reached offset, and returns its step.
func (p *pace) observe(offset int64) (step int64, fast bool) {
	p.total += offset - p.offset
	p.offset = offset
	if p.windowStart.IsZero() {
		p.windowStart, p.windowTotal = time.Now(), p.total
	}
	if written := p.total - p.windowTotal; written >= rateWindow {
		p.fast = float64(written) >= fastRate*time.Since(p.windowStart).Seconds()
		p.windowStart, p.windowTotal = time.Now(), p.total
	}
	return min(max(p.total/2, minStep), maxStep), p.fast
}

// ahead returns the range to prepare next, which is empty while a step is in hand.
func (p *pace) ahead(offset, step int64) (from, to int64) {
	if p.prepared > offset+step {
		return 0, 0
	}
	from, p.prepared = max(p.prepared, offset), offset+2*step
	return from, p.prepared
}
