// Package meta keeps the facts that must outlive every chunk in one small
// checksummed file, which any number of processes update atomically.
package meta

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/wire"
)

// Version is the major version of the on-disk format.
const Version = 1

const magic = "profmeta"

// Errors from reading the file.
var (
	ErrForeign = errors.New("not a profstore file")
	ErrVersion = errors.New("written by a newer profstore")
	ErrDamaged = errors.New("damaged")
)

// State is the content of the file.
type State struct {
	StoreID  [16]byte
	MaxBytes int64
	MaxAge   time.Duration

	// A chunk number joins Present before its first block is written, and moves
	// to Retired before its file is unlinked. So no number is used twice, and a
	// lost file is never mistaken for an evicted one.
	Present, Retired idset.Set
	Floors           map[uint32]Floor // by chunk number

	EvictedChunks, EvictedBlocks, EvictedBytes uint64
	DroppedWrites                              uint64

	LastSession    uint64
	Pinned, Pruned idset.Set      // session IDs
	LastSkipped    uint64         // the highest session ID that a rebuild has passed over
	Drops          []SessionDrops // of the sessions that dropped any last, the latest last

	// Lost is not stored. It says why the file could not be read, if the State was salvaged.
	Lost error

	unknown []byte // fields of a later release, kept as they are
}

// A Floor hides the blocks at the start of a chunk.
type Floor struct{ End, Blocks uint32 }

// SessionDrops count the records that a session could not write. They cannot go in a chunk, since
// there was no room there.
type SessionDrops struct{ Session, Count uint64 }

// maxSessionDrops keeps the file within its ballast.
const maxSessionDrops = 256

// AddDropped counts records that a session could not write.
func (s *State) AddDropped(session, n uint64) {
	s.DroppedWrites += n
	s.CopyDropped(session, n)
}

// CopyDropped is AddDropped for what a session dropped in another store.
func (s *State) CopyDropped(session, n uint64) {
	if n == 0 {
		return
	}
	entry := SessionDrops{session, s.DroppedBy(session) + n}
	s.Drops = append(slices.DeleteFunc(s.Drops, func(d SessionDrops) bool { return d.Session == session }), entry)
	s.Drops = s.Drops[max(len(s.Drops)-maxSessionDrops, 0):]
}

// DroppedBy returns how many records a session could not write.
func (s *State) DroppedBy(session uint64) uint64 {
	for _, d := range s.Drops {
		if d.Session == session {
			return d.Count
		}
	}
	return 0
}

func (s *State) encode() []byte {
	e := wire.Encoder(magic)
	e.Fixed32(Version)
	e.Raw(s.StoreID[:])
	e.Varint(s.MaxBytes)
	e.Varint(int64(s.MaxAge))
	s.Present.Encode(&e)
	s.Retired.Encode(&e)
	e.Count(len(s.Floors))
	for _, number := range slices.Sorted(maps.Keys(s.Floors)) {
		e.Uvarint(uint64(number))
		e.Uvarint(uint64(s.Floors[number].End))
		e.Uvarint(uint64(s.Floors[number].Blocks))
	}
	e.Uvarint(s.EvictedChunks)
	e.Uvarint(s.EvictedBlocks)
	e.Uvarint(s.EvictedBytes)
	e.Uvarint(s.DroppedWrites)
	e.Uvarint(s.LastSession)
	s.Pinned.Encode(&e)
	s.Pruned.Encode(&e)
	e.Uvarint(s.LastSkipped)
	e.Count(len(s.Drops))
	for _, d := range s.Drops {
		e.Uvarint(d.Session)
		e.Uvarint(d.Count)
	}
	e.Raw(s.unknown)
	e.AppendChecksum()
	return e
}

func decode(b []byte) (*State, error) {
	if !bytes.HasPrefix(b, []byte(magic)) {
		return nil, ErrForeign
	}
	body, ok := wire.CutChecksum(b)
	if !ok {
		return nil, fmt.Errorf("%w: checksum mismatch", ErrDamaged)
	}
	d := wire.NewDecoder(body)
	d.Raw(len(magic))
	if version := d.Fixed32(); version > Version {
		return nil, fmt.Errorf("%w: its format is version %d and this one reads version %d; upgrade profstore",
			ErrVersion, version, Version)
	}
	s := &State{Floors: map[uint32]Floor{}}
	copy(s.StoreID[:], d.Raw(len(s.StoreID)))
	s.MaxBytes, s.MaxAge = d.Varint(), time.Duration(d.Varint())
	s.Present, s.Retired = idset.Decode(&d), idset.Decode(&d)
	for range d.Count() {
		number := d.Uvarint32()
		s.Floors[number] = Floor{End: d.Uvarint32(), Blocks: d.Uvarint32()}
	}
	s.EvictedChunks, s.EvictedBlocks, s.EvictedBytes = d.Uvarint(), d.Uvarint(), d.Uvarint()
	s.DroppedWrites, s.LastSession = d.Uvarint(), d.Uvarint()
	s.Pinned, s.Pruned = idset.Decode(&d), idset.Decode(&d)
	if d.Len() > 0 {
		s.LastSkipped = d.Uvarint()
	}
	if d.Len() > 0 {
		s.Drops = wire.List(&d, func() SessionDrops { return SessionDrops{d.Uvarint(), d.Uvarint()} })
	}
	s.unknown = d.Rest()
	if d.Err() != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, d.Err())
	}
	return s, nil
}
