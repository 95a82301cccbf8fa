package record

import (
	"sync/atomic"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/model"
)

// A Dictionary is a writer's memory of what its current chunk defines. A definition gets its
// ID at first use, and stays pending until a write publishes it.
type Dictionary struct {
	// Serial tells it from all others, for whoever remembers Refs and should not keep it alive.
	Serial uint64

	// Guarded by the writer's lock on symbols.
	Table  *symbols.Table
	series definitions
	Tips   map[model.BlockIndex]bool // the profiles that are the base of no other yet
	stackCache
	LargestGrowth int // the most stacks that one profile has added

	// Guarded by the writer's main lock.
	forEvents definitions
	eventCache
}

var dictionaries atomic.Uint64

// NewDictionary returns the dictionary of an empty chunk.
func NewDictionary() *Dictionary {
	return &Dictionary{Serial: dictionaries.Add(1), Table: &symbols.Table{}, Tips: map[model.BlockIndex]bool{}}
}

// HasPending reports whether a definition has yet to be published. Symbols are looked at only
// if the caller holds their lock.
func (d *Dictionary) HasPending(symbolsToo bool) bool {
	return len(d.forEvents.pending) > 0 || symbolsToo && (len(d.series.pending) > 0 || d.Table.HasPending())
}

// IsBloated reports whether a recording should move to a new chunk, to give its host back the
// memory of the table. That helps only if one profile needs far less.
func (d *Dictionary) IsBloated() bool { return d.Table.Stacks.Len() > max(200_000, 3*d.LargestGrowth) }

// A LocalID is a chunk's own number for a definition of some kind. The first is 1.
type LocalID uint32

// definitions are records that have a kind, an ID and a body.
type definitions struct {
	ids     map[definition]LocalID
	highest [KindCounter + 1]LocalID
	pending [][]byte
}

type definition struct {
	kind Kind
	body string
}

// define returns the ID of a definition, which it makes if it is new.
func (d *definitions) define(kind Kind, body []byte) LocalID {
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

func (d *definitions) note(kind Kind, id LocalID, body []byte) {
	if d.ids == nil {
		d.ids = map[definition]LocalID{}
	}
	d.ids[definition{kind, string(body)}], d.highest[kind] = id, id
}

// SeriesID returns the position of s among the chunk's series.
func (d *Dictionary) SeriesID(s *Series) index.SeriesID {
	return index.SeriesID(d.series.define(KindSeries, s.Encode()) - 1)
}

// NoteProfile notes a stored profile, and the offset of the one that it is stored as changes from.
func (d *Dictionary) NoteProfile(at model.BlockIndex, base uint32) {
	delete(d.Tips, IndexOf(at.Chunk(), base))
	d.Tips[at] = true
}

// maxResumedSessions keeps the cost of resuming a chunk, and of indexing it again,
// from growing with every short session.
const maxResumedSessions = 512

// LoadDictionary reads a parked chunk, and returns nil if it is unfit to resume.
func LoadDictionary(chunk *chunkmgr.Reader) *Dictionary {
	d := NewDictionary()
	var sessions, ended int
	err := Scan(chunk, chunkmgr.HeaderSize, chunk.Published.End, nil, func(r *Record) {
		switch kind := r.Kind; {
		case kind == KindSession:
			sessions++
		case kind == KindSessionEnd:
			ended++
		case kind == KindSymbols:
			d.Table.Extend(&r.Decoder)
		case kind == KindSeries:
			d.series.note(kind, r.LocalID(), r.Rest())
		case kind.DefinesEvents():
			d.forEvents.note(kind, r.LocalID(), r.Rest())
		case kind == KindProfile:
			d.NoteProfile(r.Index, r.ProfileHead(int(d.series.highest[KindSeries])).Base)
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

// LocalID reads the ID of a definition.
func (r *Record) LocalID() LocalID { return LocalID(r.Uvarint32()) }
