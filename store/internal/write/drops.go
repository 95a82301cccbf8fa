package write

import (
	"errors"
	"maps"
	"sync"

	"github.com/profstore/profstore/store/model"
)

// Drops count the records that sessions could not write, until the meta file does.
type Drops struct {
	// Waiting has a value while there may be something to save.
	Waiting chan struct{}

	saving sync.Mutex // held for a whole Save, and taken before mu

	mu      sync.Mutex // guards unsaved, and Session.dropped
	unsaved map[model.SessionID]uint64
}

// NewDrops returns Drops with nothing to save.
func NewDrops() *Drops {
	return &Drops{Waiting: make(chan struct{}, 1), unsaved: map[model.SessionID]uint64{}}
}

// add counts n more for a session. d.mu is held.
func (d *Drops) add(s *Session, n uint64) {
	s.dropped += n
	d.unsaved[s.id] += n
	select {
	case d.Waiting <- struct{}{}:
	default:
	}
}

// Save passes the unsaved counts to save, if there are any, and forgets them if it succeeds.
func (d *Drops) Save(save func(map[model.SessionID]uint64) error) error {
	d.saving.Lock()
	defer d.saving.Unlock()
	d.mu.Lock()
	counts := maps.Clone(d.unsaved)
	d.mu.Unlock()
	if len(counts) == 0 {
		return nil
	}
	if err := save(counts); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, n := range counts {
		if d.unsaved[id] -= n; d.unsaved[id] == 0 {
			delete(d.unsaved, id)
		}
	}
	return nil
}

// Unsaved returns the sum of the counts that are not saved.
func (d *Drops) Unsaved() (total uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, n := range d.unsaved {
		total += n
	}
	return total
}

// failed counts a write that the store could not take, and returns its error.
func (s *Session) failed(err error) error {
	if err != nil && !errors.Is(err, model.ErrClosed) && !errors.Is(err, model.ErrInvalid) {
		d := s.pool.Drops
		d.mu.Lock()
		defer d.mu.Unlock()
		d.add(s, 1)
	}
	return err
}

// ReportDropped does the work of [store.Session.ReportDropped].
func (s *Session) ReportDropped(total uint64) {
	d := s.pool.Drops
	d.mu.Lock()
	defer d.mu.Unlock()
	if total > s.dropped {
		d.add(s, total-s.dropped)
	}
}
