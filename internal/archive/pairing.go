package archive

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// maxOpen is how many starts of a session's intervals may wait for their ends.
const maxOpen = 4096

// An openStart is the first half of an interval.
type openStart struct {
	Track uint64 `json:"track"` // a hash of the marker's name and thread
	Time  int64  `json:"time"`
}

// duration returns how long the interval that m completes has lasted, if that is known. Given
// the markers in the order of writing, it pairs halves as events.Pairing does, but across runs
// and in bounded space.
func (c *cursor) duration(m *store.Marker) (d time.Duration, known bool) {
	start := m.Start
	if m.Phase == markers.Start || m.Phase == markers.End {
		track := trackOf(m)
		if m.Phase == markers.Start {
			c.Open = append(c.Open[max(len(c.Open)+1-maxOpen, 0):], openStart{track, start.UnixNano()})
			return 0, false
		}
		for i, open := range slices.Backward(c.Open) {
			if open.Track == track && (start.IsZero() || start.UnixNano() == open.Time) {
				start, c.Open = time.Unix(0, open.Time), slices.Delete(c.Open, i, i+1)
				break
			}
		}
	}
	return m.End.Sub(start), !start.IsZero() && !m.End.IsZero()
}

// trackOf is stored, and frozen.
func trackOf(m *store.Marker) uint64 {
	t, h := cmp.Or(m.Thread, &store.Thread{}), fnv.New64a()
	key := binary.AppendVarint(binary.AppendVarint([]byte(m.Name+"\x00"+t.Name+"\x00"), t.PID), t.ID)
	_, _ = h.Write(key)
	return h.Sum64()
}
