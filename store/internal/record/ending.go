package record

import (
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/model"
)

// An Ending is what a session's end says beside its time. The zero Ending is a plain Close.
type Ending struct {
	Crashed bool // it is a copy of a session that crashed
	Exit    *model.Exit
}

// SessionEndEntry returns the record that a session ended at a time.
func SessionEndEntry(id model.SessionID, at int64, how Ending) []byte {
	e := NewEntry(KindSessionEnd, id)
	e.Varint(at)
	if how != (Ending{}) {
		e.Bool(how.Crashed)
	}
	if how.Exit != nil {
		e.Varint(int64(how.Exit.Code))
		e.Text(how.Exit.Signal)
	}
	return e
}

// DecodeEnding reads what follows the time of a session's end.
func DecodeEnding(b []byte) (how Ending) {
	d := wire.NewDecoder(b)
	if how.Crashed = d.Len() > 0 && d.Bool(); d.Len() > 0 {
		how.Exit = &model.Exit{Code: int(d.Varint()), Signal: d.Text()}
	}
	return how
}
