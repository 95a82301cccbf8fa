package bundle

import (
	"cmp"
	"iter"
	"maps"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A copier gathers the entries of a new chunk from those of another. The one thing in a record
// that depends on where it lies is a profile's base, which it keeps right.
type copier struct {
	entries  [][]byte
	offset   uint32            // of the next block
	profiles map[uint32]uint32 // the new offset of each, by the old
}

func newCopier() *copier { return &copier{offset: chunkmgr.HeaderSize, profiles: map[uint32]uint32{}} }

func (c *copier) add(entry []byte) {
	c.entries = append(c.entries, entry)
	c.offset += uint32(mmapring.BlockSize(len(entry)))
}

func (c *copier) addDefinition(r *record.Record) { c.add(append([]byte{byte(r.Kind)}, r.Rest()...)) }

// addRecord adds a record whose session has been read, as a record of the session id.
func (c *copier) addRecord(r *record.Record, oldOffset uint32, id model.SessionID) {
	e := record.NewEntry(r.Kind, id)
	if r.Kind == record.KindProfile {
		e.Uvarints(r.Uvarint(), r.Uvarint(), r.Uvarint()) // its series, time and duration
		base := r.Uvarint32()
		if base != 0 && c.profiles[base] == 0 {
			r.Fail("the profile that it is based on is lost")
			return
		}
		e.Uvarint(uint64(c.profiles[base]))
		c.profiles[oldOffset] = c.offset
	}
	c.add(append(e, r.Rest()...))
}

// A Target says what the sessions of a bundle become in a store.
type Target struct {
	FirstID model.SessionID   // of the first; the others follow
	Name    string            // replaces theirs, unless it is empty
	Labels  map[string]string // add to and replace theirs
}

// Chunks yields the entries of each chunk, as the target store is to hold them.
func (b *Bundle) Chunks(to Target) iter.Seq2[[][]byte, error] {
	return func(yield func([][]byte, error) bool) {
		ids := make(map[model.SessionID]model.SessionID, len(b.Sessions))
		for i, s := range b.Sessions {
			ids[s.ID] = to.FirstID + model.SessionID(i)
		}
		for _, packed := range b.chunks {
			if entries, err := to.adopt(packed, ids); !yield(entries, err) || err != nil {
				return
			}
		}
	}
}

func (to Target) adopt(packed []byte, ids map[model.SessionID]model.SessionID) ([][]byte, error) {
	d, out := wire.NewDecoder(packed), newCopier()
	d.Unpack()
	for offset := uint32(chunkmgr.HeaderSize); d.Len() > 0 && d.Err() == nil; {
		entry := d.Bytes()
		if len(entry) == 0 {
			d.Fail("a record is empty")
			break
		}
		r := record.FromBlock(mmapring.Block{Entry: entry})
		if to.addTo(out, &r, offset, ids); r.Err() != nil {
			return nil, damaged(r.Err())
		}
		offset += uint32(mmapring.BlockSize(len(entry)))
	}
	if d.Err() != nil {
		return nil, damaged(d.Err())
	}
	return out.entries, nil
}

func (to Target) addTo(out *copier, r *record.Record, offset uint32, ids map[model.SessionID]model.SessionID) {
	if r.Kind.IsDefinition() {
		out.addDefinition(r)
		return
	}
	switch id := ids[r.Session()]; {
	case !r.Kind.IsKnown() || r.Kind == record.KindGroup:
		r.Fail("it has a kind of record that this release does not know")
	case id == 0:
		r.Fail("a record is of a session that it does not list")
	case r.Kind == record.KindSession:
		h := record.DecodeSessionHeader(&r.Decoder)
		h.Name = cmp.Or(to.Name, h.Name)
		maps.Copy(h.Labels, to.Labels)
		out.add(h.Entry(id))
	default:
		out.addRecord(r, offset, id)
	}
}
