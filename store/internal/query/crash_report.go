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
