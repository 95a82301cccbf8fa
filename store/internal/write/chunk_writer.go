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
	syncErr     error               // from the background, until a Sync or Close reports it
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
	b := &record.Batch{Dictionary: record.NewDictionary()}
	for _, s := range cw.sessions {
		s.preamble(b)
	}
	if err := build(b); err != nil {
		return 0, err
	}
	last, err := cw.blocks.Rotate(b.Entries...)
	if err == nil {
		cw.dict = b.Dictionary
		b.Published(last)
	}
	return last, err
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

func (cw *chunkWriter) sync() error { return errors.Join(cw.blocks.Sync(), cw.swapSyncErr(nil)) }

func (cw *chunkWriter) swapSyncErr(err error) (before error) {
	cw.mu.Lock()
	defer cw.mu.Unlock()
	before, cw.syncErr = cw.syncErr, err
	return before
}
