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
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
)

// A Verification is what [Store.Verify] read, and what it found wrong.
type Verification struct {
	Chunks  int
	Indexed int    // the chunks whose entry in the index was compared; none if the index is lost or busy
	Blocks  uint64 // those that are intact
	Damage  []Damage

	Summaries int // files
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
	indexed, err := st.source.Index.Load(func(index.ChunkNumber) bool { return true })
	if errors.Is(err, index.ErrDamaged) {
		v.noteRebuildable(catalog.IndexName, errors.Unwrap(err).Error())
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
	if err := v.checkSummaries(ctx); err != nil {
		return Verification{}, err
	}
	return v.Verification, nil
}

func (v *verifier) checkSummaries(ctx context.Context) error {
	set, err := v.st.source.Summaries.Load()
	if err != nil {
		return err
	}
	defer set.Close()
	if set.Lost != nil {
		v.Damage = append(v.Damage, Damage{Path: set.Lost.Path, Cause: set.Lost.Cause.Error(), Rebuildable: true})
	}
	note := func(f *summary.Entry, err error) error {
		if damage, ok := errors.AsType[*chunkmgr.DamageError](err); ok {
			d := Damage{Path: damage.Path, Cause: damage.Cause.Error(), Rebuildable: !f.Chunks.Has(0) && !f.Chunks.Meets(v.state.Retired)}
			for id := range f.Sessions.All() {
				if id > v.state.LastSession {
					break
				}
				d.Sessions = append(d.Sessions, SessionID(id))
			}
			v.Damage = append(v.Damage, d)
		} else if err != nil && !errors.Is(err, ErrEvicted) {
			return err
		}
		v.Summaries++
		return ctx.Err()
	}
	for i := 0; i < len(set.Files) && err == nil; i++ {
		err = note(&set.Files[i].Entry, set.Files[i].Verify())
	}
	for i := 0; i < len(set.Traces) && err == nil; i++ {
		err = note(&set.Traces[i], set.CheckTrace(set.Traces[i].ID))
	}
	return err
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
	log := record.DamageLog{Each: func(d *chunkmgr.DamageError) {
		if found[d.Offset] == nil && len(found) < maxDamagePerChunk {
			found[d.Offset] = d
		}
	}}
	if c.Damage != nil {
		log.Add(c.Damage)
	}
	contents, err := v.st.source.ScanContents(c, nil, c.Published.End, &log)
	if err == nil && c.Published.End > chunkmgr.HeaderSize {
		err = v.checkRecords(c, contents, log)
	}
	if errors.Is(err, ErrEvicted) {
		return nil
	} else if err := log.Absorb(err); err != nil {
		return err
	}
	v.Chunks++
	if entry != nil && c.State != chunkmgr.Unreadable && entry.Created != c.Created.UnixNano() {
		entry = nil // queries ignore it too
	}
	if entry != nil && len(found) == 0 {
		v.checkEntry(c, entry, contents)
	}
	sessions := v.sessionsIn(contents, entry)
	for _, offset := range slices.Sorted(maps.Keys(found)) {
		d := found[offset]
		v.Damage = append(v.Damage, Damage{Path: d.Path, Offset: int64(offset), Cause: d.Cause.Error(), Sessions: sessions, Unsynced: d.Unsynced})
	}
	return nil
}

// sessionsIn returns the sessions, other than pruned ones, in any account of a chunk's contents.
func (v *verifier) sessionsIn(scans ...*index.Chunk) (ids []SessionID) {
	for _, contents := range scans {
		if contents == nil {
			continue
		}
		for _, p := range contents.Sessions {
			if v.lastSession = max(v.lastSession, SessionID(p.ID)); !v.state.Pruned.Has(uint64(p.ID)) {
				ids = append(ids, SessionID(p.ID))
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// checkEntry compares the index's entry for an intact chunk with what the chunk holds.
func (v *verifier) checkEntry(c *chunkmgr.Info, entry, contents *index.Chunk) {
	v.Indexed++
	var err error
	if entry.End < contents.End {
		contents, err = v.st.source.ScanContents(c, nil, entry.End, nil)
	}
	if errors.Is(err, ErrDamaged) || err == nil && !entry.Equal(contents) {
		v.noteRebuildable(catalog.IndexName, "its entry disagrees with "+filepath.Base(c.Path))
	}
}

func (v *verifier) checkRecords(c *chunkmgr.Info, contents *index.Chunk, log record.DamageLog) error {
	alone, err := v.st.source.Alone(c, contents)
	if err != nil {
		return err
	}
	chunk, err := v.st.source.OpenChunk(c.Number)
	if err != nil {
		return err
	}
	defer chunk.Close()
	blocks, err := query.CheckRecords(chunk, alone, log)
	v.Blocks += blocks
	return err
}
