package query

import (
	"context"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// CrashReport returns the latest report that the chunks hold for a session, or the zero one.
func CrashReport(ctx context.Context, cat *catalog.Catalog, s *catalog.Session) (report model.CrashReport, err error) {
	log := cat.Damage.Clone()
	var chunks []*catalog.Chunk
	for _, p := range s.Parts {
		chunks = append(chunks, p.Chunk)
	}
	hasReport := func(span index.Span) bool { return span.Kinds&record.KindSet(record.KindCrashReport) != 0 }
	for _, c := range append(chunks, cat.ReportChunks(s)...) {
		err := c.Scan(ctx, &log, hasReport, func(r *record.Record) {
			if r.Kind == record.KindCrashReport && r.Session() == s.ID {
				report = r.CrashReport()
			}
		})
		if err != nil {
			return model.CrashReport{}, err
		}
	}
	if report.Text != "" {
		return report, nil
	}
	return model.CrashReport{}, log.Err()
}

// LastEvents visits the markers and counter values in a session's last two chunks, since the last may
// only just have begun.
func LastEvents(ctx context.Context, cat *catalog.Catalog, s *catalog.Session, marker func(model.Marker), counter func(name string, value float64)) error {
	sel := newSelection(cat, model.Query{})
	sel.sessions[s.ID] = &selected{Session: s}
	for _, p := range s.Parts[max(len(s.Parts)-2, 0):] {
		sel.only = p.Chunk
		err := sel.events(ctx, eventFilter{kinds: record.KindSet(record.KindMarker, record.KindCounterValue), anyTime: true}, func(r *eventReader, e *record.Event) bool {
			if e.Kind == record.KindCounterValue {
				counter(r.Counters[e.Counter].Name, e.Level.Value)
			} else if m, intact := r.marker(e); intact {
				marker(m)
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	return sel.damage.Err()
}
