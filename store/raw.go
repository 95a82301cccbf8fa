package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
)

// A BlockIndex names a record. It is unique in the store, rises within a session, and
// is never zero.
type BlockIndex = mmapring.BlockIndex

func indexOf(chunk chunkmgr.Number, offset uint32) BlockIndex { return mmapring.IndexOf(chunk, offset) }

// Append commits data as a raw block, which the store never interprets. It copies data
// straight into a mapped page, and allocates nothing.
func (s *Session) Append(data []byte) (BlockIndex, error) {
	l := s.lane
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.closed {
		return 0, ErrClosed
	}
	size := 1 + wire.UvarintLen(uint64(s.id)) + len(data)
	i, err := l.writer.Reserve(size, func(entry []byte) int {
		entry[0] = byte(kindRaw)
		n := 1 + binary.PutUvarint(entry[1:], uint64(s.id))
		return n + copy(entry[n:], data)
	})
	if err != nil && errors.Is(err, chunkmgr.ErrNoRoom) {
		i, err = l.rotate(entryBuilder(append(newEntry(kindRaw, s.id), data...)))
	}
	if err != nil {
		return 0, s.failed(err)
	}
	s.records++
	return i, nil
}

// ReadAt returns the data of the raw block at an index. It fails with ErrEvicted if
// the block is gone, and with ErrBadIndex if there never was one.
func (st *Store) ReadAt(i BlockIndex) ([]byte, error) {
	if st.closed.Load() {
		return nil, ErrClosed
	}
	entry, err := st.ring.ReadAt(i)
	if err != nil {
		return nil, err
	}
	r := newRecord(mmapring.Block{Index: i, Entry: entry})
	if r.kind != kindRaw {
		return nil, fmt.Errorf("block %v is a %v record: %w", i, r.kind, ErrBadIndex)
	}
	state, err := st.meta.State()
	if err != nil {
		return nil, err
	}
	if session := r.session(); state.Pruned.Has(uint64(session)) {
		return nil, fmt.Errorf("block %v: %w, since session %v was pruned", i, ErrEvicted, session)
	}
	return r.Rest(), r.Err()
}

// A RawBlock is what [Session.Append] wrote.
type RawBlock struct {
	Index   BlockIndex
	Session SessionID
	Data    []byte
}

// RawBlocks yields the raw blocks of the sessions that q selects, by index. Raw blocks
// have no time, so a window selects whole sessions.
func (st *Store) RawBlocks(ctx context.Context, q Query) iter.Seq2[RawBlock, error] {
	return stream(func(yield func(RawBlock) bool) error {
		sel, err := st.selectSessions(ctx, q)
		if err != nil {
			return err
		}
		for _, c := range sel.chunksWith(func(p *index.Session) bool { return p.Counts.Raw > 0 }) {
			more := true
			holdsRaw := func(span index.Span) bool { return more && span.Kinds&kindSet(kindRaw) != 0 }
			err := sel.scan(ctx, c, holdsRaw, func(r *record) {
				if r.kind != kindRaw || r.index <= q.After || !more {
					return
				}
				if id := r.session(); sel.sessions[id] != nil {
					more = yield(RawBlock{Index: r.index, Session: id, Data: bytes.Clone(r.Rest())})
				}
			})
			if err != nil || !more {
				return err
			}
		}
		return sel.damage.err()
	})
}

// stream makes an iterator of a function that yields values and then returns an error.
func stream[T any](run func(yield func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		more := true
		err := run(func(v T) bool {
			more = more && yield(v, nil)
			return more
		})
		if err != nil && more {
			var none T
			yield(none, err)
		}
	}
}
