package recorder

import (
	"context"
	"time"

	"github.com/profstore/profstore/store"
)

const (
	// Traces may take a 16th of the store's budget at once, and earn that again in six hours.
	traceShare  = 16
	traceRefill = 6 * time.Hour

	// A route's record stands this long, and so many routes have one.
	recordLife = time.Hour
	maxRecords = 1024
)

// A traceBudget bounds the disk that traces take. Half of it is held back for the spans that are the
// slowest of their name, so that a route which is always slow cannot use it all.
type traceBudget struct {
	maxBytes int64 // of the store

	spent   float64
	spentAt time.Time

	records   map[string]time.Duration
	recordsAt time.Time
}

// load counts what earlier runs of the service spent, or a crash loop would have no bound.
func (b *traceBudget) load(ctx context.Context, c *connection) {
	limits, _ := c.store.Limits() // keep reads them again
	*b = traceBudget{maxBytes: limits.MaxBytes}
	for self := range c.store.Sessions(ctx, store.Query{Sessions: []store.SessionID{c.session.ID()}}) {
		for t, err := range c.store.TraceInfos(ctx, store.Query{Name: self.Name, Since: time.Now().Add(-traceRefill)}) {
			if err == nil {
				b.spend(t.End, t.Bytes)
			}
		}
		break
	}
}

func (b *traceBudget) most() float64 { return float64(b.maxBytes) / traceShare }

func (b *traceBudget) spend(at time.Time, size int64) {
	if at.After(b.spentAt) {
		b.spent, b.spentAt = max(b.spent-b.most()*at.Sub(b.spentAt).Hours()/traceRefill.Hours(), 0), at
	}
	b.spent += float64(size)
}

// allows reports whether a generation of so many bytes may be stored. It goes by the size before
// compression, which can only be more.
func (b *traceBudget) allows(size int, priority bool) bool {
	b.spend(time.Now(), 0)
	return b.spent+float64(size) <= b.most() && (priority || b.spent < b.most()/2)
}

// isRecord reports whether a span is clearly slower than any other of its name of late.
func (b *traceBudget) isRecord(name string, took time.Duration) bool {
	if time.Since(b.recordsAt) > recordLife {
		b.records, b.recordsAt = map[string]time.Duration{}, time.Now()
	}
	record, known := b.records[name]
	if !known && len(b.records) >= maxRecords || took <= record+record/4 {
		return false
	}
	b.records[name] = took
	return true
}
