package store

import (
	"errors"
	"time"

	"github.com/profstore/profstore/markers"
)

// Append commits data as a raw block, which the store never interprets. It copies data
// straight into a mapped page, and allocates nothing.
func (s *Session) Append(data []byte) (BlockIndex, error) { return s.writer.Append(data) }

// WriteProfile commits p, whole or not at all. It keeps no reference to p.
func (s *Session) WriteProfile(p *Profile) (Receipt, error) { return s.writer.WriteProfile(p) }

// WriteTimeline commits the events, all or none, compressed, and in order of time within
// each sort. It is for imports: other writes to the session wait while it runs.
func (s *Session) WriteTimeline(t *Timeline) error { return s.writer.WriteTimeline(t) }

// Mark commits an instant marker, now. It allocates nothing once its chunk knows the type and
// the name, and neither do the other ways to write one event.
func (s *Session) Mark(t *markers.Type, name string, attrs ...markers.Attr) error {
	return s.writer.Mark(t, name, attrs)
}

// WriteMarker commits a marker of any phase.
func (s *Session) WriteMarker(m Marker) error { return s.writer.WriteMarker(&m) }

// A Span is an interval that has begun.
type Span struct {
	session *Session
	typ     *markers.Type
	name    string
	start   time.Time
	err     error
}

// Begin commits the start of an interval, so that it is on record even if it never ends:
//
//	defer session.Begin(query, "select", markers.String("table", table)).End()
func (s *Session) Begin(t *markers.Type, name string, attrs ...markers.Attr) Span {
	start := time.Unix(0, s.st.clock.Now())
	return Span{s, t, name, start, s.WriteMarker(Marker{Type: t, Name: name, Phase: markers.Start, Start: start, Attrs: attrs})}
}

// Err returns why the start could not be committed, or nil.
func (sp Span) Err() error { return sp.err }

// End commits the end of the interval, and returns the errors of both halves. The zero Span
// does nothing.
func (sp Span) End(attrs ...markers.Attr) error {
	if sp.session == nil {
		return nil
	}
	err := sp.session.WriteMarker(Marker{Type: sp.typ, Name: sp.name, Phase: markers.End, Start: sp.start, Attrs: attrs})
	return errors.Join(sp.err, err)
}

// WriteSample commits a timestamped sample.
func (s *Session) WriteSample(sample TimedSample) error { return s.writer.WriteSample(&sample) }

// RepeatSample commits a thread's last WriteSample again at another time, which spares the
// caller from walking the stack of a thread that has slept since. values, if given, replace
// the sample's own. It fails with ErrNoSample if the session does not remember one.
func (s *Session) RepeatSample(thread *Thread, at time.Time, values ...int64) error {
	return s.writer.RepeatSample(thread, at, values...)
}

// WriteCounter commits a counter's level. Each new chunk repeats the latest levels, so that
// eviction does not lose those of a counter that seldom changes.
func (s *Session) WriteCounter(v CounterValue) error { return s.writer.WriteCounter(v) }

// Pause notes that recording stops for a reason, until Resume is called with the same one. It
// blocks no write. Pausing twice does nothing.
func (s *Session) Pause(reason string) error { return s.writer.Pause(reason) }

// Resume ends the pause that has the reason, if there is one.
func (s *Session) Resume(reason string) error { return s.writer.Resume(reason) }

// WriteOverhead commits what a round of recording cost.
func (s *Session) WriteOverhead(o Overhead) error { return s.writer.WriteOverhead(o) }

// ReportDropped raises the session's count of dropped records to total. The store counts the writes
// that it could not take; this is for a caller that also gives records up without trying them.
func (s *Session) ReportDropped(total uint64) { s.writer.ReportDropped(total) }

// Sync makes the session's records survive power loss. If a chunk has been lost, it fails for each
// session that wrote to it, once. Later writes go to a new chunk.
func (s *Session) Sync() error {
	_ = s.st.saveDrops() // upkeep tries again
	return s.writer.Sync()
}
