package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/meta"
)

// A Verification is what [Store.Verify] read, and what it found wrong.
type Verification struct {
	Chunks  int
	Indexed int    // the chunks whose entry in the index was compared; none if the index is lost or busy
	Blocks  uint64 // those that are intact
	Damage  []Damage
}

// A Damage is one fault in a store's files.
type Damage struct {
	Path   string
	Offset int64  // of the first bad byte's block, or 0 if the header or the whole file is meant
	Cause  string // for people; its wording may change

	// Sessions have records in the chunk, and so may have lost some. For a chunk that
	// cannot be read at all, they are known only as far as the index has them.
	Sessions []SessionID

	Unsynced    bool // the bytes were never synced, so power loss explains their state
	Rebuildable bool // no record is lost, and [Store.Reindex] mends it
}

// maxDamagePerChunk bounds the list, since one lost definition fails every record that uses it.
const maxDamagePerChunk = 20

// Verify reads the whole store. It checks every checksum, decodes every record, follows every
// reference, and compares the index with the chunks. It changes nothing, and writers may go on.
// Damage is in the result; an error means that the check itself could not be made.
func (st *Store) Verify(ctx context.Context) (Verification, error) {
	if st.closed.Load() {
		return Verification{}, ErrClosed
	}
	v := verifier{st: st}
	indexed, err := st.index.Load(func(index.ChunkNumber) bool { return true })
	if errors.Is(err, index.ErrDamaged) {
		v.noteRebuildable(indexName, errors.Unwrap(err).Error())
	}
	listing, err := st.chunks.List()
	if err != nil {
		return Verification{}, err
	}
	if v.state, err = st.meta.State(); err != nil {
		return Verification{}, err
	}
	if listing.Damage != nil {
		v.noteRebuildable(meta.Name, listing.Damage.Cause.Error())
	}
	for i, c := range listing.Chunks {
		if err := cmp.Or(ctx.Err(), v.checkChunk(&listing.Chunks[i], indexed[index.ChunkNumber(c.Number)])); err != nil {
			return Verification{}, err
		}
	}
	if v.lastSession > SessionID(v.state.LastSession) && v.state.Lost == nil {
		v.noteRebuildable(meta.Name, fmt.Sprintf("the file is older than the chunks, which hold session %v", v.lastSession))
	}
	return v.Verification, nil
}

type verifier struct {
	Verification
	st          *Store
	state       *meta.State
	lastSession SessionID
}

func (v *verifier) noteRebuildable(name, cause string) {
	v.Damage = append(v.Damage, Damage{Path: filepath.Join(v.st.Dir(), name), Cause: cause, Rebuildable: true})
}

func (v *verifier) checkChunk(c *chunkmgr.Info, entry *index.Chunk) error {
	found := map[uint32]*chunkmgr.DamageError{}
	cat := &catalog{st: v.st, damage: damageLog{each: func(d *chunkmgr.DamageError) {
		if found[d.Offset] == nil && len(found) < maxDamagePerChunk {
			found[d.Offset] = d
		}
	}}}
	if c.Damage != nil {
		cat.damage.add(c.Damage)
	}
	summary, err := v.st.summarise(c, nil, c.Published.End, &cat.damage)
	if err == nil && c.Published.End > chunkmgr.HeaderSize {
		err = v.checkRecords(cat, &chunkEntry{Info: c, summary: summary})
	}
	if errors.Is(err, ErrEvicted) {
		return nil
	} else if err := cat.damage.absorb(err); err != nil {
		return err
	}
	v.Chunks++
	if entry != nil && c.State != chunkmgr.Unreadable && entry.Created != c.Created.UnixNano() {
		entry = nil // queries ignore it too
	}
	if entry != nil && len(found) == 0 {
		v.checkEntry(c, entry, summary)
	}
	sessions := v.sessionsIn(summary, entry)
	for _, offset := range slices.Sorted(maps.Keys(found)) {
		d := found[offset]
		v.Damage = append(v.Damage, Damage{Path: d.Path, Offset: int64(offset), Cause: d.Cause.Error(), Sessions: sessions, Unsynced: d.Unsynced})
	}
	return nil
}

// sessionsIn returns the sessions, other than pruned ones, in any of a chunk's summaries.
func (v *verifier) sessionsIn(summaries ...*index.Chunk) (ids []SessionID) {
	for _, summary := range summaries {
		if summary == nil {
			continue
		}
		for _, p := range summary.Sessions {
			if v.lastSession = max(v.lastSession, SessionID(p.ID)); !v.state.Pruned.Has(uint64(p.ID)) {
				ids = append(ids, SessionID(p.ID))
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// checkEntry compares the index's entry for an intact chunk with what the chunk holds.
func (v *verifier) checkEntry(c *chunkmgr.Info, entry, summary *index.Chunk) {
	v.Indexed++
	var err error
	if entry.End < summary.End {
		summary, err = v.st.summarise(c, nil, entry.End, nil)
	}
	if errors.Is(err, ErrDamaged) || err == nil && !entry.Equal(summary) {
		v.noteRebuildable(indexName, "its entry disagrees with "+filepath.Base(c.Path))
	}
}

// checkRecords decodes all of a chunk as queries would, and logs what they could not read.
func (v *verifier) checkRecords(cat *catalog, c *chunkEntry) error {
	if err := c.decodeSeries(map[string]*series{}); err != nil {
		return err
	}
	chunk, err := v.st.openChunk(c.Number)
	if err != nil {
		return err
	}
	defer chunk.Close()
	everything := &selection{catalog: cat, sessions: map[SessionID]*selected{}}
	for _, p := range c.summary.Sessions {
		everything.sessions[SessionID(p.ID)] = &selected{}
	}
	profiles, events := newReplay(c, func(*series) bool { return true }), everything.newEventReader(c)
	events.table = profiles.table // which is kept up to date, so that unused symbols are checked too
	events.names = profiles.names
	var e event
	return scanRecords(chunk, chunkmgr.HeaderSize, c.summary.End, &cat.damage, func(r *record) {
		v.Blocks++
		switch {
		case r.kind == kindSession:
			r.session()
			decodeSessionHeader(&r.Decoder)
		case r.kind == kindRaw:
			if p := c.part(r.session()); p == nil || p.Header == nil {
				r.Fail("its session's header is lost")
			}
		case r.kind == kindSymbols || r.kind == kindProfile:
			profiles.read(r, true)
		case r.kind == kindCrashReport:
			_, _ = r.session(), r.Varint()
			r.Unpack()
		case r.kind.definesEvents():
			events.define(r)
		case r.kind.isEvent() || r.kind == kindEvents:
			r.events(c.part(r.session()), len(c.series), &e, func(e *event) {
				if events.selects(r, e, &eventFilter{}) && e.kind == kindMarker {
					events.marker(e)
				}
			})
		}
	})
}
