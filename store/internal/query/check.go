package query

import (
	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// CheckRecords decodes all of a chunk as queries would, and logs what they could not read.
// It returns the number of intact blocks.
func CheckRecords(chunk *chunkmgr.Reader, c *catalog.Chunk, log record.DamageLog) (blocks uint64, err error) {
	everything := &selection{damage: log, sessions: map[model.SessionID]*selected{}}
	for _, p := range c.Contents.Sessions {
		everything.sessions[model.SessionID(p.ID)] = &selected{}
	}
	profiles, events := replay.NewReader(c, func(*record.Series) bool { return true }), everything.newEventReader(c)
	events.Table = profiles.Table // which is kept up to date, so that unused symbols are checked too
	events.Names = profiles.Names
	var e record.Event
	err = record.Scan(chunk, chunkmgr.HeaderSize, c.Contents.End, &everything.damage, func(r *record.Record) {
		blocks++
		switch {
		case r.Kind == record.KindSession:
			r.Session()
			record.DecodeSessionHeader(&r.Decoder)
		case r.Kind == record.KindRaw:
			if p := c.Part(r.Session()); p == nil || p.Header == nil {
				r.Fail("its session's header is lost")
			}
		case r.Kind == record.KindSymbols || r.Kind == record.KindProfile:
			profiles.Read(r, true)
		case r.Kind == record.KindCrashReport:
			r.Session()
			r.CrashReport()
		case r.Kind == record.KindTrace:
			r.Session()
			r.TraceTimes()
			r.TraceData()
		case r.Kind.DefinesEvents():
			events.define(r)
		case r.Kind.IsEvent() || r.Kind == record.KindEvents:
			r.Events(c.Part(r.Session()), len(c.Series), &e, func(e *record.Event) {
				if events.selects(r, e, &eventFilter{}) && e.Kind == record.KindMarker {
					events.marker(e)
				}
			})
		}
	})
	return blocks, err
}
