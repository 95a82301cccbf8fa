package query

import (
	"context"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// CrashReport returns the report that a chunk holds for a session, or the zero one.
func CrashReport(ctx context.Context, cat *catalog.Catalog, s *catalog.Session) (report model.CrashReport, err error) {
	log := cat.Damage.Clone()
	for _, c := range cat.ReportChunks(s) {
		err := c.Scan(ctx, &log, func(index.Span) bool { return report.Text == "" }, func(r *record.Record) {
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
