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

const (
	// maxGone is how many sessions are remembered after they have left the store, in case a
	// backup that has them is archived.
	maxGone = 1000
	// maxOpen is how many starts of a session's intervals may wait for their ends.
	maxOpen = 4096
)

// progress is what a destination has of a store. Its JSON is in the journal, and is frozen.
type progress struct {
	Version  int             `json:"version"`
	Batches  int             `json:"batches"`
	Rows     Rows            `json:"rows"`    // in the last batch
	Founded  bool            `json:"founded"` // every table has a file
	Newest   store.SessionID `json:"newest"`  // the highest that was ever seen
	Sessions []*cursor       `json:"sessions"`
	// Forgotten has the highest ID and the latest time among the cursors that were dropped.
	Forgotten identity `json:"forgotten,omitzero"`
}

// An identity tells a session from all others of its store. An ID alone does not, since a
// restored backup hands out again those that the original did.
type identity struct {
	ID      store.SessionID `json:"id"`
	Created time.Time       `json:"created,omitzero"` // zero if damage took it
}

func (a identity) matches(b identity) bool {
	return a.ID == b.ID && (a.Created.Equal(b.Created) || a.Created.IsZero() || b.Created.IsZero())
}

// The sorts of record that a session counts. The numbers are stored, and frozen.
type sort int

const (
	profileSort sort = iota
	sampleSort
	markerSort
	counterSort
	rawSort
	sorts
)

// A cursor is how far one session has been shipped.
type cursor struct {
	identity
	Through [sorts]store.BlockIndex `json:"through"`
	Counted uint64                  `json:"counted"` // records that were shipped, or reported as lost
	Open    []openStart             `json:"open,omitempty"`

	// These are as in its latest row.
	Revision int32        `json:"revision,omitempty"`
	Status   store.Status `json:"status,omitempty"`
	End      time.Time    `json:"end,omitzero"`

	Done bool `json:"done,omitempty"` // it has ended, and all of it is shipped
	Gone int  `json:"gone,omitempty"` // the batch by which it had left the store
}

// cursors returns a cursor for each of the store's sessions, or nil for one that may have been
// shipped and then forgotten. It also counts the sessions that have left the store unshipped.
func (p *progress) cursors(held []store.SessionInfo) (cursors []*cursor, lost uint64) {
	byID := map[store.SessionID][]*cursor{}
	for _, c := range p.Sessions {
		byID[c.ID] = append(byID[c.ID], c)
	}
	here := map[*cursor]bool{}
	for _, s := range held {
		var c *cursor
		id := identity{s.ID, s.Created}
		if i := slices.IndexFunc(byID[s.ID], func(c *cursor) bool { return c.matches(id) }); i >= 0 {
			c = byID[s.ID][i]
		} else if id.ID > p.Forgotten.ID || id.Created.After(p.Forgotten.Created) {
			c = &cursor{identity: id}
			p.Sessions = append(p.Sessions, c)
		}
		if s.ID > p.Newest {
			lost, p.Newest = lost+uint64(s.ID-p.Newest-1), s.ID
		}
		cursors, here[c] = append(cursors, c), true
	}
	var gone []*cursor
	for _, c := range p.Sessions {
		if here[c] {
			c.Gone = 0
			continue
		}
		if c.Gone == 0 && !c.Done {
			lost++
		}
		c.Gone, c.Open, gone = cmp.Or(c.Gone, p.Batches+1), nil, append(gone, c)
	}
	p.forget(gone)
	return cursors, lost
}

// forget drops the cursors that left longest ago, so that the journal stays small.
func (p *progress) forget(gone []*cursor) {
	slices.SortFunc(gone, func(a, b *cursor) int { return cmp.Or(cmp.Compare(a.Gone, b.Gone), cmp.Compare(a.ID, b.ID)) })
	dropped := map[*cursor]bool{}
	for _, c := range gone[:max(len(gone)-maxGone, 0)] {
		dropped[c], p.Forgotten.ID = true, max(p.Forgotten.ID, c.ID)
		if c.Created.After(p.Forgotten.Created) {
			p.Forgotten.Created = c.Created
		}
	}
	p.Sessions = slices.DeleteFunc(p.Sessions, func(c *cursor) bool { return dropped[c] })
}

// An openStart is the first half of an interval.
type openStart struct {
	Track uint64 `json:"track"` // a hash of the marker's name and thread
	Time  int64  `json:"time"`
}

// duration returns how long the interval that m completes has lasted, if that is known. Given
// the markers in the order of writing, it pairs halves as report.Pairing does, but across runs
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

func trackOf(m *store.Marker) uint64 {
	t, h := cmp.Or(m.Thread, &store.Thread{}), fnv.New64a()
	key := binary.AppendVarint(binary.AppendVarint([]byte(m.Name+"\x00"+t.Name+"\x00"), t.PID), t.ID)
	_, _ = h.Write(key)
	return h.Sum64()
}
