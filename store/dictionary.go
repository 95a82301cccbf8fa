package store

import (
	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
)

// A dictionary is a writer's memory of what its current chunk defines. A definition gets its
// ID at first use, and stays pending until a write publishes it.
type dictionary struct {
	// Guarded by lane.symbolsMu.
	table  *symbols.Table
	series definitions
	tips   map[BlockIndex]bool // the profiles that are the base of no other yet
	stackCache
	largestGrowth int // the most stacks that one profile has added

	// Guarded by lane.mu.
	forEvents definitions
	eventCache
}

func newDictionary() *dictionary {
	return &dictionary{table: &symbols.Table{}, tips: map[BlockIndex]bool{}}
}

// hasPending reports whether a definition has yet to be published. Symbols are looked at only
// if the caller holds their lock.
func (d *dictionary) hasPending(symbolsToo bool) bool {
	return len(d.forEvents.pending) > 0 || symbolsToo && (len(d.series.pending) > 0 || d.table.HasPending())
}

// isBloated reports whether a recording should move to a new chunk, to give its host back the
// memory of the table. That helps only if one profile needs far less.
func (d *dictionary) isBloated() bool { return d.table.Stacks.Len() > max(200_000, 3*d.largestGrowth) }

// A localID is a chunk's own number for a definition of some kind. The first is 1.
type localID uint32

// definitions are records that have a kind, an ID and a body.
type definitions struct {
	ids     map[definition]localID
	highest [kindCounter + 1]localID
	pending [][]byte
}

type definition struct {
	kind recordKind
	body string
}

// define returns the ID of a definition, which it makes if it is new.
func (d *definitions) define(kind recordKind, body []byte) localID {
	id := d.ids[definition{kind, string(body)}]
	if id == 0 {
		id = d.highest[kind] + 1
		d.note(kind, id, body)
		e := wire.Encoder{byte(kind)}
		e.Uvarint(uint64(id))
		d.pending = append(d.pending, append(e, body...))
	}
	return id
}

func (d *definitions) note(kind recordKind, id localID, body []byte) {
	if d.ids == nil {
		d.ids = map[definition]localID{}
	}
	d.ids[definition{kind, string(body)}], d.highest[kind] = id, id
}

// seriesID returns the position of s among the chunk's series.
func (d *dictionary) seriesID(s *series) index.SeriesID {
	return index.SeriesID(d.series.define(kindSeries, s.encode()) - 1)
}

func (d *dictionary) noteProfile(at BlockIndex, base uint32) {
	delete(d.tips, indexOf(at.Chunk(), base))
	d.tips[at] = true
}

// maxResumedSessions keeps the cost of resuming a chunk, and of indexing it again,
// from growing with every short session.
const maxResumedSessions = 512

// loadDictionary reads a parked chunk, and returns nil if it is unfit to resume.
func loadDictionary(chunk *chunkmgr.Reader) *dictionary {
	d := newDictionary()
	var sessions, ended int
	err := scanRecords(chunk, chunkmgr.HeaderSize, chunk.Published.End, nil, func(r *record) {
		switch kind := r.kind; {
		case kind == kindSession:
			sessions++
		case kind == kindSessionEnd:
			ended++
		case kind == kindSymbols:
			d.table.Extend(&r.Decoder)
		case kind == kindSeries:
			d.series.note(kind, r.localID(), r.Rest())
		case kind.definesEvents():
			d.forEvents.note(kind, r.localID(), r.Rest())
		case kind == kindProfile:
			d.noteProfile(r.index, r.profileHead(int(d.series.highest[kindSeries])).base)
		case kindNames[kind] == "":
			r.Fail("a later release may count on definitions that this one cannot keep up")
		}
	})
	// A session with no end record would come back to life with its chunk.
	if err != nil || ended != sessions || sessions >= maxResumedSessions {
		return nil
	}
	return d
}

func (r *record) localID() localID { return localID(r.Uvarint32()) }
