package store

import (
	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
)

// A dictionary is a writer's memory of what its current chunk defines.
type dictionary struct {
	table  *symbols.Table
	series map[string]index.SeriesID // by encoded definition
	tips   map[BlockIndex]bool       // the profiles that are the base of no other yet
}

func newDictionary() *dictionary {
	return &dictionary{table: &symbols.Table{}, series: map[string]index.SeriesID{}, tips: map[BlockIndex]bool{}}
}

// maxResumedSessions keeps the cost of resuming a chunk, and of indexing it again,
// from growing with every short session.
const maxResumedSessions = 512

// loadDictionary reads a parked chunk, and returns nil if it is unfit to resume.
func loadDictionary(chunk *chunkmgr.Reader) *dictionary {
	d := newDictionary()
	var sessions, ended int
	err := scanRecords(chunk, chunkmgr.HeaderSize, chunk.Published.End, nil, func(r *record) {
		switch r.kind {
		case kindSession:
			sessions++
		case kindSessionEnd:
			ended++
		case kindSymbols:
			d.table.Extend(&r.Decoder)
		case kindSeries:
			id := index.SeriesID(r.Uvarint32())
			d.series[string(r.Rest())] = id
		case kindProfile:
			d.noteProfile(r.index, r.profileHead(len(d.series)).base)
		case kindRaw:
		default:
			r.Fail("a later release may count on definitions that this one cannot keep up")
		}
	})
	// A session with no end record would come back to life with its chunk.
	if err != nil || ended != sessions || sessions >= maxResumedSessions {
		return nil
	}
	return d
}

func (d *dictionary) noteProfile(at BlockIndex, base uint32) {
	delete(d.tips, indexOf(at.Chunk(), base))
	d.tips[at] = true
}

// A draft is the entries of one write, which are published together. Its dictionary
// learns of their definitions only once they are.
type draft struct {
	*dictionary
	entries   [][]byte
	onPublish []func(last BlockIndex)
}

func (d *draft) add(entry []byte) { d.entries = append(d.entries, entry) }

func (d *draft) then(do func(last BlockIndex)) { d.onPublish = append(d.onPublish, do) }

func (d *draft) published(last BlockIndex) {
	for _, do := range d.onPublish {
		do(last)
	}
}

// defineSeries returns the ID of s, and adds its definition if the chunk lacks it.
func (d *draft) defineSeries(s *series) index.SeriesID {
	definition := s.encode()
	id, known := d.series[string(definition)]
	if !known {
		id = index.SeriesID(len(d.series))
		e := wire.Encoder{byte(kindSeries)}
		e.Uvarint(uint64(id))
		e.Raw(definition)
		d.add(e)
		d.then(func(BlockIndex) { d.series[string(definition)] = id })
	}
	return id
}

// defineSymbols adds the definitions of all that has been interned and not written.
func (d *draft) defineSymbols() {
	if d.table.HasPending() {
		e := wire.Encoder{byte(kindSymbols)}
		d.table.EncodePending(&e)
		d.add(e)
		d.then(func(BlockIndex) { d.table.MarkWritten() })
	}
}
