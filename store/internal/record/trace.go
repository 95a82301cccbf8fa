package record

import (
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/model"
)

// TraceEntry returns the record of a trace that has been checked.
func TraceEntry(id model.SessionID, t *model.Trace) []byte {
	e := NewEntry(KindTrace, id)
	e.Varint(t.Start.UnixNano())
	e.Varint(int64(t.End.Sub(t.Start)))
	e.Pack(t.Data)
	return e
}

// TraceTimes reads what follows the session's ID.
func (r *Record) TraceTimes() index.Range { return Lasting(r.Varint(), time.Duration(r.Varint())) }

// TraceData reads what follows the times. It is valid for as long as the record is.
func (r *Record) TraceData() []byte {
	r.Unpack()
	return r.Rest()
}
