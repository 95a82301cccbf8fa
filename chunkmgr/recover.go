package chunkmgr

import (
	"errors"
	"io/fs"
	"os"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/internal/sys"
)

// Recover finishes what dead writers left undone. It syncs each of their chunks,
// ends it at the extent that intact returns for it, gives back its unused space,
// and removes the files that never held a block. It is safe beside live writers.
// A chunk that it fails on stays readable, and the others are still recovered.
func (m *Manager) Recover(intact func(*Reader) Extent) error {
	if m.opts.ReadOnly {
		return ErrReadOnly
	}
	l, err := m.List()
	if err != nil {
		return err
	}
	var failures error
	for _, c := range l.Chunks {
		if c.needsRecovery() {
			if err := m.recoverChunk(c.Number, intact); !errors.Is(err, fs.ErrNotExist) {
				failures = errors.Join(failures, err)
			}
		}
	}
	if len(l.leftovers) == 0 && len(l.abandoned()) == 0 {
		return failures
	}
	_, err = m.evict(func(_ *meta.State, l *Listing) ([]Info, error) { return l.abandoned(), nil })
	return errors.Join(failures, err)
}

// recoverChunk holds only a shared lock. An exclusive one would make the chunk look
// live, and two processes that recover it at once write the same status.
func (m *Manager) recoverChunk(n Number, intact func(*Reader) Extent) error {
	r, err := m.openChunk(n, os.O_RDWR)
	if err != nil {
		return err
	}
	defer r.Close()
	if !r.needsRecovery() {
		return nil
	}
	final := r.header.status
	final.synced, final.written, final.recovered = intact(r), r.Written.UnixNano(), true
	if err := sys.Sync(r.file); err != nil {
		return err
	}
	probe.Reached(probe.RecoverySynced)
	if err := final.writeTo(r.file); err != nil {
		return err
	}
	probe.Reached(probe.RecoveryMarked)
	if final.synced == r.Published { // a torn tail stays, as evidence
		releaseTail(r.file, final.synced.End)
	}
	return nil
}

// abandoned returns the files whose writer died before using them.
func (l *Listing) abandoned() []Info {
	// An empty chunk that a writer had moved to shows that it crashed there.
	movedTo := map[Number]bool{}
	for _, c := range l.Chunks {
		movedTo[c.header.next] = true
	}
	var files []Info
	for _, c := range l.Chunks {
		if c.State == Crashed && c.Damage == nil && c.header.published == emptyExtent && !movedTo[c.Number] {
			files = append(files, c)
		}
	}
	for _, c := range l.unborn {
		if c.bare && !c.attended { // anything longer is somebody else's
			c.Damage = nil // nothing was lost, so nothing is counted
			files = append(files, c)
		}
	}
	return files
}
