package archive

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/store"
)

// maxGone is how many sessions are remembered after they have left the store, in case a backup
// that has them is archived.
const maxGone = 1000

// progress is what a destination has of a store. Its JSON is in the journal, and is frozen.
type progress struct {
	Version     int             `json:"version"`
	Batches     int             `json:"batches"`
	Rows        Rows            `json:"rows"`    // in the last batch
	TablesExist bool            `json:"founded"` // every table has a file
	Newest      store.SessionID `json:"newest"`  // the highest that is accounted for
	Sessions    []*cursor       `json:"sessions"`
	// These are TablesExist for tables that the first release lacked. That release drops the fields,
	// which only costs another empty file.
	CrashesExist   bool   `json:"crashes_founded,omitempty"`
	SummariesExist bool   `json:"summaries_founded,omitempty"`
	Owed           []debt `json:"owed,omitempty"` // it drops these too, and then does as it always did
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

// The kinds of record that a session counts. The numbers are stored, and frozen.
type recordKind int

const (
	profileRecords recordKind = iota
	sampleRecords
	markerRecords
	counterRecords
	rawRecords
	recordKinds
)

// A cursor is how far one session has been shipped.
type cursor struct {
	identity
	Through [recordKinds]store.BlockIndex `json:"through"`
	Counted uint64                        `json:"counted"` // records that were shipped, or reported as lost
	Open    []openStart                   `json:"open,omitempty"`

	// These are as in its latest row.
	Revision int32        `json:"revision,omitempty"`
	Status   store.Status `json:"status,omitempty"`
	End      time.Time    `json:"end,omitzero"`

	Done bool `json:"done,omitempty"` // it has ended, and all of it is shipped
	Gone int  `json:"gone,omitempty"` // the batch by which it had left the store
}

// cursors returns a cursor for each of the store's sessions, or nil for one that may have been
// shipped and then forgotten. It also counts the sessions that have left the store half shipped.
func (p *progress) cursors(held []store.SessionInfo) (cursors []*cursor, unfinished uint64) {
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
		cursors, here[c] = append(cursors, c), true
	}
	var gone []*cursor
	for _, c := range p.Sessions {
		if here[c] {
			c.Gone = 0
			continue
		}
		if c.Gone == 0 && !c.Done {
			unfinished++
			p.owe(c, slices.Min(c.Through[:]))
		}
		c.Gone, c.Open, gone = cmp.Or(c.Gone, p.Batches+1), nil, append(gone, c)
	}
	p.forget(gone)
	return cursors, unfinished
}

// gaps returns the IDs that have been handed out since Newest, and that no session has.
func (p *progress) gaps(held []store.SessionInfo) (unseen []debt) {
	before := p.Newest
	for _, s := range held {
		if s.ID > before+1 {
			unseen = append(unseen, debt{First: before + 1, Last: s.ID - 1})
		}
		before = max(before, s.ID)
	}
	return unseen
}

// advance moves Newest on, and counts the sessions that came and went without being seen.
func (p *progress) advance(held []store.SessionInfo) (unseen uint64) {
	for _, gap := range p.gaps(held) {
		unseen, p.Owed = unseen+uint64(gap.Last-gap.First+1), append(p.Owed, gap)
	}
	if len(held) > 0 {
		p.Newest = max(p.Newest, held[len(held)-1].ID)
	}
	return unseen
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
