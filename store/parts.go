package store

import (
	"time"

	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
)

// A Part is what one chunk holds of one session. Records never change, and leave a chunk at a time.
// So what was derived from a part holds for as long as it is listed.
type Part struct {
	Session SessionID
	Last    BlockIndex // of its latest block
	// Start and End span its records.
	Start, End time.Time

	Profiles, Samples, Markers, Counters uint64
}

// Parts lists those of every session, by session and then by index.
func (v *View) Parts() (all []Part) {
	for _, parts := range v.cat.Sessions {
		for _, p := range parts {
			part := Part{
				Session: parts.ID(), Last: record.IndexOf(p.Chunk.Number, p.Last),
				Profiles: p.Counts.Profiles, Samples: p.Counts.Samples, Markers: p.Counts.Markers, Counters: p.Counts.Counters,
			}
			if !p.Times.Empty() {
				part.Start, part.End = clock.Time(p.Times.Min), clock.Time(p.Times.Max)
			}
			all = append(all, part)
		}
	}
	return all
}
