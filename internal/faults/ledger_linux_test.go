package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/profstore/profstore/store"
)

// A ledger is what a store has promised its writers.
type ledger struct {
	committed map[store.SessionID][]store.BlockIndex // by seq; 0 unless the record is raw
	synced    map[store.SessionID]int                // how many records
	used      map[store.BlockIndex]bool
}

func newLedger() *ledger {
	return &ledger{map[store.SessionID][]store.BlockIndex{}, map[store.SessionID]int{}, map[store.BlockIndex]bool{}}
}

func (l *ledger) clone() *ledger {
	return &ledger{maps.Clone(l.committed), maps.Clone(l.synced), maps.Clone(l.used)}
}

// An ack is a call that has returned.
type ack struct {
	verb    verb
	session store.SessionID
	index   store.BlockIndex
}

type verb string

const (
	started   verb = "started"
	committed verb = "committed"
	synced    verb = "synced"
)

func (l *ledger) note(a ack) error {
	records, known := l.committed[a.session]
	switch {
	case a.verb == started && known:
		return fmt.Errorf("session ID %v was used again", a.session)
	case a.verb == started:
		l.committed[a.session] = nil
	case a.verb == synced:
		l.synced[a.session] = len(records)
	case a.index != 0 && l.used[a.index]:
		return fmt.Errorf("index %v was used again", a.index)
	default:
		l.committed[a.session], l.used[a.index] = append(slices.Clip(records), a.index), true
	}
	return nil
}

// dropUnsynced takes back the promises that do not hold through power loss.
func (l *ledger) dropUnsynced() {
	for id, records := range l.committed {
		l.committed[id] = records[:l.synced[id]]
	}
}

// audit fails unless every committed record is in r, or was in a chunk that st has evicted.
// It forgets the sessions that are all gone.
func (l *ledger) audit(st *store.Store, r *reading) error {
	stats, err := st.Stats(context.Background())
	if err != nil && !errors.Is(err, store.ErrPartial) {
		return err
	}
	gone := map[store.BlockIndex]bool{}
	evicted := func(i store.BlockIndex) bool {
		if _, known := gone[i>>32]; !known {
			gone[i>>32] = errors.Is(errorOf(st.ReadAt(i)), store.ErrEvicted)
		}
		return gone[i>>32]
	}
	for id, records := range l.committed {
		found := false
		for seq, index := range records {
			at, ok := r.records[key{id, seq}]
			found = found || ok
			switch {
			case ok && (index == 0 || index == at):
			case ok:
				return fmt.Errorf("%v has moved from %v to %v", key{id, seq}, index, at)
			case index != 0 && evicted(index):
			// A record that is not raw lies in the chunk of a neighbour that is, or in a later one.
			case index == 0 && (evicted(records[seq-1]) || seq+1 < len(records) && evicted(records[seq+1])):
			case index == 0 && seq+1 == len(records) && evicted(records[seq-1]+1<<32) && stats.Evicted.Chunks > 0:
			default:
				return fmt.Errorf("%v is lost (warnings: %v)", key{id, seq}, r.warnings)
			}
		}
		if _, listed := r.sessions[id]; !found && !listed {
			l.committed[id], l.synced[id] = nil, 0
		}
	}
	return nil
}

// wantWhole checks that the store in dir has no damage, and keeps the ledger's promises.
func (l *ledger) wantWhole(t failer, dir string) *reading {
	t.Helper()
	st := reader(t, dir)
	r, err := readWhole(st)
	check(t, err)
	check(t, l.audit(st, r))
	if damage := verify(t, dir); len(damage) > 0 {
		t.Fatalf("verify finds %+v", damage)
	}
	return r
}

func verify(t failer, dir string) []store.Damage {
	t.Helper()
	found, err := reader(t, dir).Verify(context.Background())
	check(t, err)
	return found.Damage
}

// A scribe writes the records of one session in order, and acknowledges each call.
type scribe struct {
	*store.Session
	next int
	ack  func(ack) error
}

func startScribe(st *store.Store, name string, acknowledge func(ack) error) (*scribe, error) {
	s, err := st.StartSession(store.SessionOptions{Name: name})
	if err != nil {
		return nil, err
	}
	return &scribe{Session: s, ack: acknowledge}, acknowledge(ack{started, s.ID(), 0})
}

func (s *scribe) write(records int) error {
	for range records {
		index, err := write(s.Session, s.next)
		if err != nil {
			return err
		}
		s.next++
		if err := s.ack(ack{committed, s.ID(), index}); err != nil {
			return err
		}
	}
	return nil
}

// after acknowledges a Sync or a Close, if it has succeeded.
func (s *scribe) after(err error) error {
	if err != nil {
		return err
	}
	return s.ack(ack{synced, s.ID(), 0})
}

// record opens the store in dir, writes a whole session, and closes the store again.
func (l *ledger) record(t failer, dir, name string, records int) store.SessionID {
	t.Helper()
	st := open(t, dir, nil)
	s, err := startScribe(st, name, l.note)
	check(t, err)
	check(t, s.write(records))
	check(t, s.after(st.Close()))
	return s.ID()
}
