package write

import (
	"errors"
	"hash/fnv"
	"slices"
	"sync"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A Pool is the chunks that one process has open for writing.
type Pool struct {
	Chunks *chunkmgr.Manager
	Ring   *mmapring.Ring
	Clock  *clock.Clock
	Drops  *Drops

	// FindImported returns the stored profile that an import's next of a lineage continues, or nil.
	FindImported func(model.SessionID, *record.SessionHeader, record.Lineage) (*record.Ancestor, error)

	// MayGrow returns why the sessions that share a chunk may not have another, or nil.
	MayGrow func([]model.SessionID) error

	// Rotating is told, before a new chunk is made, how much the last one holds and the next will
	// begin with. It may keep the writer waiting only if all that write to the chunk are imports.
	Rotating func(full, next int64, mayWait bool)

	mu      sync.Mutex // guards writers, and orders the start and end of sessions
	writers []*chunkWriter
}

// These bound the chunks that a process has open. Further names share them.
const (
	MaxWriters      = 8
	budgetPerWriter = 128 << 10
)

// maxWritersOfName is how many recordings of one name can write without waiting for each other.
// Each chunk writer stores its own copy of the symbols.
const maxWritersOfName = 4

// writerFor returns the chunk writer for a session, and whether it is new. p.mu is held.
func (p *Pool) writerFor(s *Session, notBefore chunkmgr.Number) (cw *chunkWriter, isNew bool) {
	sameName := slices.DeleteFunc(slices.Clone(p.writers), func(cw *chunkWriter) bool { return !cw.hasName(s.header.Name) })
	switch {
	case len(sameName) > 0 && s.header.Imported:
		return sameName[0], false
	case len(sameName) < maxWritersOfName && p.mayOpenWriter():
	case len(sameName) > 0:
		return sameName[s.id%model.SessionID(len(sameName))], false
	default:
		return p.writers[s.id%model.SessionID(len(p.writers))], false
	}
	tag := fnv.New64a()
	_, _ = tag.Write([]byte(s.header.Name))
	cw = &chunkWriter{pool: p, blocks: p.Ring.NewWriter(chunkmgr.Tag(tag.Sum64()) &^ record.ReportTag)}
	resumed := cw.blocks.Resume(func(chunk *chunkmgr.Reader) bool {
		if chunk.Number < notBefore {
			return false
		}
		cw.dict = record.LoadDictionary(chunk)
		return cw.dict != nil
	})
	if !resumed {
		cw.dict = record.NewDictionary()
	}
	return cw, true
}

// mayOpenWriter reports whether the budget has room for another open chunk. p.mu is held.
func (p *Pool) mayOpenWriter() bool {
	if len(p.writers) >= MaxWriters {
		return false
	}
	limits, _ := p.Chunks.Limits()
	return len(p.writers) == 0 || int64(len(p.writers)) < limits.MaxBytes/budgetPerWriter
}

func (p *Pool) openWriters() []*chunkWriter {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.writers)
}

// Sync makes all that was written survive power loss.
func (p *Pool) Sync() (err error) {
	for _, cw := range p.openWriters() {
		err = errors.Join(err, cw.sync(&cw.poolLosses))
	}
	return err
}

// Tend syncs in the background, and moves on from chunks that have taken records for too long
// to expire. A failed sync is kept for the next Sync or Close to report.
func (p *Pool) Tend() {
	limits, _ := p.Chunks.Limits()
	for _, cw := range p.openWriters() {
		if limits.MaxAge > 0 {
			_ = cw.retireIfOlder(limits.Lifetime())
		}
		_ = cw.blocks.Sync()
	}
}
