package store

import (
	"cmp"
	"context"
	"errors"
	"iter"
)

// copyBatch is how many events are held in memory, and written, at once.
const copyBatch = 1 << 15

// AppendSession copies into s the records of a session of any store, s's own included, and its crash
// report. They keep their times, and get new indices. If some are damaged, it copies the rest and
// returns an error that matches ErrPartial.
func (s *Session) AppendSession(ctx context.Context, from *Store, id SessionID) error {
	if _, err := from.findSession(ctx, id); err != nil {
		return err
	}
	c, q := &copier{to: s}, Query{Sessions: []SessionID{id}}
	copyEach(c, from.RawBlocks(ctx, q), func(b RawBlock) { _, c.err = s.Append(b.Data) })
	copyEach(c, from.Profiles(ctx, q), func(p StoredProfile) { _, c.err = s.WriteProfile(p.Profile) })
	copyEach(c, from.Samples(ctx, q), func(v TimedSample) { c.Samples = append(c.Samples, v) })
	copyEach(c, from.Markers(ctx, q), func(v Marker) { c.Markers = append(c.Markers, v) })
	copyEach(c, from.Counters(ctx, q), func(v CounterValue) { c.Counters = append(c.Counters, v) })
	copyEach(c, from.Pauses(ctx, q), func(v Pause) { c.Pauses = append(c.Pauses, v) })
	copyEach(c, from.Overheads(ctx, q), func(v Overhead) { c.Overheads = append(c.Overheads, v) })
	copyEach(c, from.Traces(ctx, q), func(t Trace) { _, c.err = s.WriteTrace(t) })
	c.flush()
	report := func(yield func(CrashReport, error) bool) { yield(from.CrashReport(ctx, id)) }
	copyEach(c, report, func(r CrashReport) {
		if r.Text != "" {
			c.err = s.WriteCrashReport(r)
		}
	})
	return cmp.Or(c.err, c.partial)
}

type copier struct {
	Timeline
	to           *Session
	err, partial error
}

func copyEach[T any](c *copier, records iter.Seq2[T, error], take func(T)) {
	for record, err := range records {
		switch {
		case c.err != nil:
			return
		case errors.Is(err, ErrPartial):
			c.partial = err
		case err != nil:
			c.err = err
		default:
			if take(record); c.Len() >= copyBatch {
				c.flush()
			}
		}
	}
}

func (c *copier) flush() {
	if c.err == nil {
		c.err, c.Timeline = c.to.WriteTimeline(&c.Timeline), Timeline{}
	}
}
