package record

import (
	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/model"
)

// ReportTag marks the chunk of a crash report. The low bits are the session's last chunk.
const ReportTag chunkmgr.Tag = 1 << 63

// ReportOwner returns the last chunk of the session whose crash report c holds, or 0.
func ReportOwner(c chunkmgr.Info) chunkmgr.Number {
	if c.Tag&ReportTag == 0 {
		return 0
	}
	return chunkmgr.Number(c.Tag &^ ReportTag)
}

// CrashReportEntry returns the record of a session's crash report.
func CrashReportEntry(id model.SessionID, report model.CrashReport) []byte {
	e := NewEntry(KindCrashReport, id)
	e.Varint(report.Time.UnixNano())
	e.Pack([]byte(report.Text))
	return e
}

// CrashReport reads what follows the session's ID.
func (r *Record) CrashReport() model.CrashReport {
	at := clock.Time(r.Varint())
	r.Unpack()
	return model.CrashReport{Time: at, Text: string(r.Rest())}
}
