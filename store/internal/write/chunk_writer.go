package write

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A chunkWriter appends for the sessions that share its current chunk, and starts the next chunk
// when that is full. Its sessions share symbols, and take turns to write.
type chunkWriter struct {
	pool   *Pool
	blocks *mmapring.Writer

	// symbolsMu guards the symbols in dict. Encoding a profile takes milliseconds, and
	// holds only this lock, so that other writes need not wait. Take it before mu.
	symbolsMu sync.Mutex

	mu          sync.Mutex // guards blocks, the fields below, and those of the sessions
	dict        *record.Dictionary
	sessions    []*Session
	batch       record.Batch        // reused, so that a write allocates nothing
	encoder     record.EventEncoder // likewise
	preambleEnd model.BlockIndex    // where the chunk ended when it held only a preamble
	poolLosses  lossCursor          // for Pool.Sync
}

func (cw *chunkWriter) hasName(name string) bool {
	cw.mu.Lock()
	defer cw.mu.Unlock()
	return slices.ContainsFunc(cw.sessions, func(s *Session) bool { return s.header.Name == name })
}

// A builder adds the entries of one write to a batch. It runs again, with an empty
// dictionary, if they turn out to need a new chunk.
type builder func(*record.Batch) error

func entryBuilder(entry []byte) builder {
	return func(b *record.Batch) error {
		b.Add(entry)
		return nil
	}
}

// write publishes what build adds, and returns the last index. cw.mu is held.
func (cw *chunkWriter) write(build builder) (model.BlockIndex, error) {
	b := &cw.batch
	defer b.Reset()
	b.Dictionary = cw.dict
	if err := build(b); err != nil {
		return 0, err
	}
	return cw.publish(b, build)
}

// publish appends b, or else what build adds to a new chunk. cw.mu is held.
func (cw *chunkWriter) publish(b *record.Batch, build builder) (model.BlockIndex, error) {
	last, err := cw.blocks.Append(b.Entries...)
	if errors.Is(err, chunkmgr.ErrNoRoom) {
		return cw.rotate(build)
	}
	if err == nil {
		b.Published(last)
	}
	return last, err
}

// rotate starts a new chunk with what build adds. A chunk stands alone, so it first
// repeats what a reader needs to know of each live session. cw.mu is held.
func (cw *chunkWriter) rotate(build builder) (model.BlockIndex, error) {
	ids := make([]model.SessionID, len(cw.sessions))
	for i, s := range cw.sessions {
		ids[i] = s.id
	}
	if err := cw.pool.MayGrow(ids); err != nil {
		return 0, err
	}
	b := &record.Batch{Dictionary: record.NewDictionary()}
	for _, s := range cw.sessions {
		s.preamble(b)
	}
	if err := build(b); err != nil {
		return 0, err
	}
	cw.announceRotation(b)
	last, err := cw.blocks.Rotate(b.Entries...)
	if err != nil {
		return 0, err
	}
	cw.dict = b.Dictionary
	b.Published(last)
	for _, s := range cw.sessions {
		s.entered(last.Chunk())
	}
	return last, nil
}

func (cw *chunkWriter) announceRotation(next *record.Batch) {
	var bytes int64
	for _, entry := range next.Entries {
		bytes += int64(len(entry))
	}
	isRecording := func(s *Session) bool { return !s.header.Imported }
	cw.pool.Rotating(int64(cw.blocks.End().Offset()), bytes, len(cw.sessions) > 0 && !slices.ContainsFunc(cw.sessions, isRecording))
}

// retireIfOlder moves on from a chunk that has taken records for too long, since a
// live chunk cannot expire.
func (cw *chunkWriter) retireIfOlder(lifetime time.Duration) error {
	cw.mu.Lock()
	defer cw.mu.Unlock()
	if len(cw.sessions) == 0 || cw.blocks.Age() < lifetime || cw.blocks.End() == cw.preambleEnd {
		return nil
	}
	_, err := cw.rotate(func(*record.Batch) error { return nil })
	if err == nil {
		cw.preambleEnd = cw.blocks.End()
	}
	return err
}

// A lossCursor is the latest chunk whose loss somebody has heard of. Everybody who wrote to a chunk
// must hear of its loss, so each has a cursor of their own.
type lossCursor struct{ heard chunkmgr.Number }

// sync syncs the chunks, and returns a loss that is news to the cursor, or is not over yet.
// cw.mu is not held, and guards the cursor.
func (cw *chunkWriter) sync(cursor *lossCursor) error {
	_ = cw.blocks.Sync()
	lost, err := cw.blocks.LastLoss()
	cw.mu.Lock()
	defer cw.mu.Unlock()
	if lost <= cursor.heard && lost != cw.blocks.End().Chunk() {
		return nil
	}
	cursor.heard = max(cursor.heard, lost)
	return err
}
