package store

import (
	"errors"
	"hash/fnv"
	"slices"
	"sync"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
)

// These bound the chunks that a process has open. Further names share them.
const (
	maxLanes      = 8
	budgetPerLane = 128 << 10
)

// maxLanesOfName is how many recordings of one name can write without waiting for each other.
// Each lane stores its own copy of the symbols.
const maxLanesOfName = 4

// A lane is one open chunk after another, and the live sessions that write to it.
// Sessions in one lane share symbols, and take turns to write.
type lane struct {
	writer *mmapring.Writer

	// symbolsMu guards the symbols in dict. Encoding a profile takes milliseconds, and
	// holds only this lock, so that other writes need not wait. Take it before mu.
	symbolsMu sync.Mutex

	mu       sync.Mutex // guards writer, the fields below, and those of the sessions
	dict     *dictionary
	sessions []*Session
	draft    draft        // reused, so that a write allocates nothing
	encoder  eventEncoder // likewise
	restEnd  BlockIndex   // where the chunk ended when it held only a preamble
	syncErr  error        // from the background, until a Sync or Close reports it
}

// laneFor returns the lane for a session, and whether it is new. st.mu is held.
func (st *Store) laneFor(s *Session, notBefore chunkmgr.Number) (l *lane, isNew bool) {
	namesakes := slices.DeleteFunc(slices.Clone(st.lanes), func(l *lane) bool { return !l.carries(s.header.name) })
	switch {
	case len(namesakes) > 0 && s.header.imported:
		return namesakes[0], false
	case len(namesakes) < maxLanesOfName && st.mayOpenLane():
	case len(namesakes) > 0:
		return namesakes[s.id%SessionID(len(namesakes))], false
	default:
		return st.lanes[s.id%SessionID(len(st.lanes))], false
	}
	tag := fnv.New64a()
	_, _ = tag.Write([]byte(s.header.name))
	l = &lane{writer: st.ring.NewWriter(chunkmgr.Tag(tag.Sum64()) &^ reportTag)}
	resumed := l.writer.Resume(func(chunk *chunkmgr.Reader) bool {
		if chunk.Number < notBefore {
			return false
		}
		l.dict = loadDictionary(chunk)
		return l.dict != nil
	})
	if !resumed {
		l.dict = newDictionary()
	}
	return l, true
}

// mayOpenLane reports whether the budget has room for another open chunk. st.mu is held.
func (st *Store) mayOpenLane() bool {
	if len(st.lanes) >= maxLanes {
		return false
	}
	limits, _ := st.Limits()
	return len(st.lanes) == 0 || int64(len(st.lanes)) < limits.MaxBytes/budgetPerLane
}

func (l *lane) carries(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.sessions, func(s *Session) bool { return s.header.name == name })
}

func (st *Store) openLanes() []*lane {
	st.mu.Lock()
	defer st.mu.Unlock()
	return slices.Clone(st.lanes)
}

func (l *lane) openSessions() []*Session {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.sessions)
}

// A builder adds the entries of one write to a draft. It runs again, with an empty
// dictionary, if they turn out to need a new chunk.
type builder func(*draft) error

func entryBuilder(entry []byte) builder {
	return func(d *draft) error {
		d.add(entry)
		return nil
	}
}

// write publishes what build adds, and returns the last index. l.mu is held.
func (l *lane) write(build builder) (BlockIndex, error) {
	d := &l.draft
	defer d.reset()
	d.dictionary = l.dict
	if err := build(d); err != nil {
		return 0, err
	}
	return l.publish(d, build)
}

// publish appends d, or else what build adds to a new chunk. l.mu is held.
func (l *lane) publish(d *draft, build builder) (BlockIndex, error) {
	last, err := l.writer.Append(d.entries...)
	if errors.Is(err, chunkmgr.ErrNoRoom) {
		return l.rotate(build)
	}
	if err == nil {
		d.published(last)
	}
	return last, err
}

// rotate starts a new chunk with what build adds. A chunk stands alone, so it first
// repeats what a reader needs to know of each live session. l.mu is held.
func (l *lane) rotate(build builder) (BlockIndex, error) {
	d := &draft{dictionary: newDictionary()}
	for _, s := range l.sessions {
		s.preamble(d)
	}
	if err := build(d); err != nil {
		return 0, err
	}
	last, err := l.writer.Rotate(d.entries...)
	if err == nil {
		l.dict = d.dictionary
		d.published(last)
	}
	return last, err
}

// retireIfOlder moves on from a chunk that has taken records for too long, since a
// live chunk cannot expire.
func (l *lane) retireIfOlder(lifetime time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sessions) == 0 || l.writer.Age() < lifetime || l.writer.End() == l.restEnd {
		return nil
	}
	_, err := l.rotate(func(*draft) error { return nil })
	if err == nil {
		l.restEnd = l.writer.End()
	}
	return err
}

func (l *lane) sync() error { return errors.Join(l.writer.Sync(), l.swapSyncErr(nil)) }

func (l *lane) swapSyncErr(err error) (before error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before, l.syncErr = l.syncErr, err
	return before
}
