package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// A model is what a store must hold. It leaves open only which chunks an eviction takes, and
// checks those against the rules.
type model struct {
	dir      string
	budget   int64
	writers  [2]*store.Store
	ledger   *ledger
	sessions map[store.SessionID]*modelSession
	records  map[key]store.BlockIndex
	mayEvict bool // in the last action
	evicted  uint64
}

type modelSession struct {
	*scribe // nil unless it is live
	writer  int
	name    string
	status  store.Status
	pinned  bool
	seen    int // how many of its records the model has taken in
}

func (m *model) choose(t *rapid.T, want func(*modelSession) bool) (store.SessionID, *modelSession) {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(m.sessions)), func(id store.SessionID) bool { return !want(m.sessions[id]) })
	if len(ids) == 0 {
		t.Skip()
	}
	id := rapid.SampledFrom(ids).Draw(t, "session")
	return id, m.sessions[id]
}

func isLive(s *modelSession) bool { return s.status == store.Live }

func (m *model) hasPins() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.sessions)), func(s *modelSession) bool { return s.pinned })
}

// wrote lets the store be full only of what it may not evict.
func (m *model) wrote(t *rapid.T, err error) bool {
	m.mayEvict = true
	if errors.Is(err, store.ErrFull) && m.hasPins() {
		return false
	}
	check(t, err)
	return true
}

func (m *model) actions() map[string]func(*rapid.T) {
	ctx := context.Background()
	writer := func(t *rapid.T) int { return rapid.IntRange(0, len(m.writers)-1).Draw(t, "writer") }
	start := func(t *rapid.T) *modelSession {
		w, name := writer(t), rapid.SampledFrom([]string{"api", "web"}).Draw(t, "name")
		s, err := startScribe(m.writers[w], name, m.ledger.note)
		if !m.wrote(t, err) {
			return nil
		}
		m.sessions[s.ID()] = &modelSession{scribe: s, writer: w, name: name, status: store.Live}
		return m.sessions[s.ID()]
	}
	return map[string]func(*rapid.T){
		"": m.compare,
		"start and write": func(t *rapid.T) {
			if s := start(t); s != nil {
				m.wrote(t, s.write(rapid.IntRange(0, 4).Draw(t, "fifties")*50))
			}
		},
		"write": func(t *rapid.T) {
			_, s := m.choose(t, isLive)
			m.wrote(t, s.write(rapid.IntRange(1, 30).Draw(t, "sevens")*7))
		},
		"close": func(t *rapid.T) {
			_, s := m.choose(t, isLive)
			m.wrote(t, s.Close())
			s.status = store.Closed
		},
		"restart": func(t *rapid.T) {
			w := writer(t)
			m.wrote(t, m.writers[w].Close())
			m.writers[w] = open(t, m.dir, &store.Options{SyncInterval: time.Hour})
			for _, s := range m.sessions {
				if isLive(s) && s.writer == w {
					s.status = store.Closed
				}
			}
		},
		"crash": func(t *rapid.T) {
			if m.hasPins() {
				t.Skip() // the child would take a full store for a failure
			}
			before := maps.Clone(m.ledger.committed)
			startChild(t, &job{Dir: m.dir, Name: "api", Seed: rapid.Uint64().Draw(t, "seed"), Sessions: 99, Point: midAppend, Signal: syscall.SIGKILL}).wait(t, m.ledger)
			var last *modelSession
			for _, id := range slices.Sorted(maps.Keys(m.ledger.committed)) {
				if _, old := before[id]; !old {
					last = &modelSession{name: "api", status: store.Closed}
					m.sessions[id] = last
				}
			}
			last.status, m.mayEvict = store.Crashed, true
		},
		"pin or unpin": func(t *rapid.T) {
			id, s := m.choose(t, func(*modelSession) bool { return true })
			change := m.writers[writer(t)].Pin
			if s.pinned {
				change = m.writers[0].Unpin
			}
			check(t, change(ctx, id))
			s.pinned = !s.pinned
		},
		"prune a session": func(t *rapid.T) {
			id, s := m.choose(t, func(*modelSession) bool { return true })
			freed, _, err := m.writers[writer(t)].PruneSessions(ctx, id)
			if s.pinned || isLive(s) {
				wantError(t, err, store.ErrInvalid)
				return
			}
			check(t, err)
			m.evicted += freed.Chunks
			delete(m.sessions, id)
			m.ledger.committed[id] = nil
			maps.DeleteFunc(m.records, func(k key, _ store.BlockIndex) bool { return k.session == id })
		},
		"prune to a size": func(t *rapid.T) {
			freed, err := m.writers[writer(t)].Prune(store.Limits{MaxBytes: rapid.Int64Range(1, m.budget).Draw(t, "bytes")})
			check(t, err)
			m.mayEvict = freed.Chunks > 0
		},
		"lose or rebuild the index": func(t *rapid.T) {
			if rapid.Bool().Draw(t, "lose") {
				check(t, os.RemoveAll(filepath.Join(m.dir, "index.db")))
			} else {
				check(t, m.writers[writer(t)].Reindex(ctx))
				m.mayEvict = true // for the summaries that it makes
			}
		},
	}
}

// forgetEvicted drops the records whose chunks the store says it has evicted.
func (m *model) forgetEvicted(t *rapid.T, allowed bool) {
	st, gone := reader(t, m.dir), map[uint32]bool{}
	for k, at := range m.records {
		chunk := uint32(at.Chunk())
		if _, known := gone[chunk]; !known {
			gone[chunk] = errors.Is(errorOf(st.ReadAt(at)), store.ErrEvicted)
		}
		if gone[chunk] {
			if !allowed || m.sessions[k.session].pinned {
				t.Fatalf("%v was evicted", k)
			}
			delete(m.records, k)
		}
	}
}

// awaitBackground waits for the goroutines in which writers make chunks and summaries, and so evict.
func awaitBackground() {
	stacks := make([]byte, 1<<20)
	isBusy := func(stack string) bool {
		isUpkeep := strings.Contains(stack, ".startUpkeep.")
		waits := strings.Contains(stack, " [select") && !strings.Contains(stack, ".summarise(")
		return strings.Contains(stack, "created by sync.(*WaitGroup).Go") && (!isUpkeep || !waits)
	}
	for slices.ContainsFunc(strings.Split(string(stacks[:runtime.Stack(stacks, true)]), "\n\n"), isBusy) {
		time.Sleep(time.Millisecond)
	}
}

func (m *model) compare(t *rapid.T) {
	awaitBackground()
	stats, err := reader(t, m.dir).Stats(context.Background())
	check(t, err)
	m.forgetEvicted(t, m.mayEvict && stats.Evicted.Chunks > m.evicted)
	got := m.ledger.wantWhole(t, m.dir)
	if used := testenv.DiskBytes(m.dir); used > m.budget {
		t.Fatalf("the store takes %d bytes of %d", used, m.budget)
	}
	m.evicted, m.mayEvict = stats.Evicted.Chunks, false

	counts := map[store.SessionID]uint64{}
	for id, s := range m.sessions {
		for ; s.seen < len(m.ledger.committed[id]); s.seen++ { // the audit has answered for those that are not there
			if k := (key{id, s.seen}); got.records[k] != 0 {
				m.records[k] = got.records[k]
			}
		}
	}
	for k := range m.records {
		counts[k.session]++
	}
	if !maps.Equal(got.records, m.records) {
		t.Fatalf("the store has %d records, and the model %d", len(got.records), len(m.records))
	}
	for id, s := range m.sessions {
		info, listed := got.sessions[id]
		if !listed && counts[id] == 0 && !isLive(s) && !s.pinned && m.evicted > 0 {
			delete(m.sessions, id)
			continue
		}
		// A crash is known from the session's last chunk, which may be evicted while a shared one stays.
		statusKnown := s.status != store.Crashed || m.records[key{id, s.seen - 1}] != 0 && m.evicted == 0
		if info.Name != s.name || info.Pinned != s.pinned || statusKnown && info.Status != s.status ||
			info.RawBlocks+info.Profiles+info.Markers+info.Samples != counts[id] {
			t.Fatalf("session %v is %+v, want %+v with %d records", id, info, s, counts[id])
		}
	}
	if len(got.sessions) != len(m.sessions) {
		t.Fatalf("the store has %d sessions, and the model %d", len(got.sessions), len(m.sessions))
	}
}

func TestStoreAgreesWithAModel(t *testing.T) {
	for name, value := range map[string]any{"rapid.checks": scale(3, 100), "rapid.seed": *seed, "rapid.nofailfile": true} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			check(t, f.Value.Set(fmt.Sprint(value)))
		}
	}
	var evicted uint64
	rapid.Check(t, func(rt *rapid.T) {
		m := &model{budget: 384 << 10, ledger: newLedger(), sessions: map[store.SessionID]*modelSession{}, records: map[key]store.BlockIndex{}}
		m.dir = newStore(t, m.budget)
		for i := range m.writers {
			m.writers[i] = open(rt, m.dir, &store.Options{SyncInterval: time.Hour})
			defer func() { _ = m.writers[i].Close() }()
		}
		rt.Repeat(m.actions())
		evicted += m.evicted
	})
	t.Logf("%d chunks were evicted or pruned", evicted)
}
