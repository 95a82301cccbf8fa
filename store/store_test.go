package store_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store"
)

func TestRawBlocksOfAnySizeSurviveReopening(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	s := start(t, st, named("api"))
	want := map[store.BlockIndex]string{}
	for _, size := range []int{0, 1, 125, 126, 127, 128, 16383, 5 << 20, 2} {
		data := strings.Repeat(string(rune('a'+len(want))), size)
		i, err := s.Append([]byte(data))
		check(t, err)
		want[i] = data
	}
	check(t, st.Close())

	st, got := reader(t, st.Dir()), map[store.BlockIndex]string{}
	for _, block := range collect(t, st.RawBlocks(t.Context(), store.Query{})) {
		data, err := st.ReadAt(block.Index)
		if check(t, err); string(data) != string(block.Data) {
			t.Errorf("block %v: ReadAt and RawBlocks differ", block.Index)
		}
		got[block.Index] = string(data)
	}
	if !maps.Equal(got, want) {
		t.Errorf("the %d blocks read are not the %d written", len(got), len(want))
	}
}

func TestAppendAllocatesNothing(t *testing.T) {
	st := open(t, t.TempDir(), &store.Options{SyncInterval: time.Hour})
	s := start(t, st, named("api"))
	allocs := testing.AllocsPerRun(20_000, func() {
		var data [32]byte // allocated too, if Append lets it escape
		if _, err := s.Append(data[:]); err != nil {
			t.Fatal(err)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations for each Append", allocs)
	}
}

func TestReaderSeesASessionLiveAndThenClosed(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	other := reader(t, st.Dir())
	s := start(t, st, named("api"))
	wantSessions(t, other, store.Query{Status: store.Live}, s.ID())
	write(t, s, cpuAt(0, 1))
	wantTotal(t, other, store.Query{}, 1)
	write(t, s, cpuAt(1, 2))
	check(t, s.Close())
	wantTotal(t, other, store.Query{Status: store.Closed}, 3)
}

func TestReopenedImportGoesOnWhereItEnded(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	id, before := record(t, st, imported("api"), allocatedAt(0, 100))
	recording, _ := record(t, st, named("api"), cpuAt(0, 1))
	wantError(t, errorOf(st.ReopenSession(t.Context(), recording)), store.ErrInvalid)
	wantError(t, errorOf(st.ReopenSession(t.Context(), 99)), store.ErrNoSession)

	s, err := st.ReopenSession(t.Context(), id)
	check(t, err)
	wantSessions(t, st, store.Query{Status: store.Live}, id)
	wantError(t, errorOf(st.ReopenSession(t.Context(), id)), store.ErrInvalid)
	if after := write(t, s, allocatedAt(10, 150)); after.Index <= before[0].Index || after.Continues != 0 {
		t.Errorf("got %+v after %+v", after, before[0])
	}
	check(t, s.Close())
	wantTotal(t, st, store.Query{Kind: store.Heap}, 150)
	if got := sessionsOf(t, st)[0]; got.Status != store.Closed || got.Truncated || got.Profiles != 2 || !got.End.Equal(at(10)) {
		t.Errorf("got %+v", got)
	}
}

func TestManyNamesShareAFewChunks(t *testing.T) {
	t.Parallel()
	for _, budget := range []int64{0, smallBudget} {
		st := newStore(t, budget)
		var sessions []*store.Session
		for i := range 5 * store.MaxWriters {
			sessions = append(sessions, start(t, st, named(fmt.Sprint("service", i))))
			write(t, sessions[i], allocatedAt(0, int64(i+1)))
		}
		if chunks := statsOf(t, st).Chunks; chunks > store.MaxWriters {
			t.Errorf("%d chunks are open", chunks)
		}
		for i, s := range sessions {
			write(t, s, allocatedAt(1, int64(i+101)))
			check(t, s.Close())
			wantTotal(t, st, store.Query{Name: fmt.Sprint("service", i), Status: store.Closed}, int64(i+101))
		}
	}
}

func TestCloseRacingWithWritersLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	for round := range testenv.Rounds(8, 3) {
		st := newStore(t, 64<<20)
		shared := start(t, st, named("shared"))
		var blocks, profiles atomic.Int64
		var busy, done sync.WaitGroup
		repeat := func(work func() error) {
			busy.Add(1)
			done.Go(func() {
				err := work()
				busy.Done()
				for n := 0; err == nil && n < 2000; n++ {
					err = work()
				}
				if err != nil && !errors.Is(err, store.ErrClosed) {
					t.Error(err)
				}
			})
		}
		writeBoth := func(s *store.Session) (err error) {
			if _, err = s.Append(make([]byte, 2<<10)); err == nil {
				blocks.Add(1)
				if _, err = s.WriteProfile(cpuAt(0, 1)); err == nil {
					profiles.Add(1)
				}
			}
			return err
		}
		for i := range 4 {
			repeat(func() error { return writeBoth(shared) })
			repeat(func() error {
				s, err := st.StartSession(named(fmt.Sprint("own", i%2)))
				if err != nil {
					return err
				}
				return errors.Join(writeBoth(s), s.Close())
			})
		}
		repeat(st.Sync)
		repeat(func() error { return errorOf(st.Stats(t.Context())) })
		busy.Wait()
		time.Sleep(time.Duration(round) * 3 * time.Millisecond)
		done.Go(func() { _ = st.Close() })
		check(t, st.Close())
		done.Wait()

		st = reader(t, st.Dir())
		wantTotal(t, st, store.Query{Status: store.Closed}, profiles.Load())
		if got := len(collect(t, st.RawBlocks(t.Context(), store.Query{}))); int64(got) != blocks.Load() {
			t.Errorf("%d blocks are stored, and %d were acknowledged", got, blocks.Load())
		}
	}
}

func TestOpenLeavesOtherFilesAlone(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]error{
		"notes.txt": nil, "meta.txt": nil,
		"meta": store.ErrForeign, "index.db": store.ErrForeign,
		"chunks": store.ErrForeign, "chunks/0000000001.chunk": store.ErrForeign,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, name)
			check(t, os.MkdirAll(filepath.Dir(path), 0o700))
			check(t, os.WriteFile(path, []byte("somebody else's"), 0o600))
			before := filesIn(t, dir)
			st, err := store.Open(dir, &store.Options{MaxBytes: smallestBudget})
			if wantError(t, err, want); err == nil {
				recordRaw(t, st, "api", 2*smallestBudget)
				check(t, errorOf(st.Prune(store.Limits{MaxBytes: 1})))
				check(t, st.Close())
			}
			if after := filesIn(t, dir); after[path] != before[path] || want != nil && len(after) != 1 {
				t.Errorf("the folder has changed, and holds %d files", len(after))
			}
		})
	}
}

func TestErrorsMatchTheirSentinels(t *testing.T) {
	t.Parallel()
	ctx, st := t.Context(), newStore(t, smallestBudget)
	s, ended, readOnly := start(t, st, named("api")), start(t, st, named("api")), reader(t, st.Dir())
	block, profile := fill(t, s, 1<<10), write(t, s, cpuAt(0, 1)).Index
	check(t, ended.Close())
	closed := newStore(t, 0)
	check(t, closed.Close())
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	missing := filepath.Join(t.TempDir(), "missing")
	writeChanged := func(change func(*store.Profile)) error {
		p := cpuAt(0, 1)
		change(p)
		return errorOf(s.WriteProfile(p))
	}

	for want, errs := range map[error][]error{
		store.ErrNoStore: {errorOf(store.Open(missing, &store.Options{ReadOnly: true}))},
		store.ErrClosed: {
			errorOf(ended.Append(nil)), errorOf(ended.WriteProfile(cpuAt(0, 1))), closed.Sync(),
			errorOf(closed.StartSession(named("api"))), errorOf(closed.ReadAt(block)), errorOf(closed.Merge(ctx, store.Query{})),
		},
		store.ErrReadOnly: {
			errorOf(readOnly.StartSession(named("api"))), errorOf(readOnly.ReopenSession(ctx, 1)), readOnly.Pin(ctx, 1), readOnly.Unpin(ctx, 1),
			errorOf(readOnly.Prune(store.Limits{MaxBytes: 1})), errorOf(readOnly.SetLimits(store.Limits{MaxBytes: 1 << 30})),
		},
		store.ErrTooLarge: {
			errorOf(s.Append(make([]byte, 2*smallestBudget))), errorOf(st.StartSession(named(strings.Repeat("x", 1<<20)))),
			writeChanged(func(p *store.Profile) { p.Samples[0].Stack.Caller = p.Samples[0].Stack }),
		},
		store.ErrInvalid: {
			errorOf(store.Open("", nil)), errorOf(store.Open(missing, &store.Options{MaxBytes: 1})), errorOf(store.Open(missing, &store.Options{MaxAge: -1})),
			errorOf(store.ParseMatcher("env")), errorOf(store.ParseMatcher("env=~(")), errorOf(s.WriteProfile(nil)),
			errorOf(st.StartSession(store.SessionOptions{Labels: map[string]string{"": "x"}})),
			writeChanged(func(p *store.Profile) { p.Kind = "" }),
			writeChanged(func(p *store.Profile) { p.Samples[0].Values = nil }),
			writeChanged(func(p *store.Profile) { p.Samples[0].Stack.Frame = nil }),
			writeChanged(func(p *store.Profile) { p.Time = p.Time.AddDate(1000, 0, 0) }),
		},
		store.ErrBadIndex:  {errorOf(st.ReadAt(0)), errorOf(st.ReadAt(block + 1)), errorOf(st.ReadAt(block + 1<<40)), errorOf(st.ReadAt(profile))},
		store.ErrNoSession: {st.Pin(ctx, 99), st.Unpin(ctx, 99)},
		store.ErrNoData:    {errorOf(st.Merge(ctx, store.Query{Name: "web"})), errorOf(st.CallTree(ctx, store.Query{Type: "absent"}))},
		context.Canceled:   {errorOf(st.Merge(cancelled, store.Query{}))},
	} {
		for i, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("case %d: got %v, want %q", i, err, want)
			}
		}
	}
	wantError(t, errorOf(os.Stat(missing)), os.ErrNotExist)
	write(t, s, cpuAt(0, 1))
	wantTotal(t, st, store.Query{}, 2)
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	t.Parallel()
	path := filepath.Join(newStore(t, 0).Dir(), meta.Name)
	data, err := os.ReadFile(path)
	check(t, err)
	body, _ := wire.CutChecksum(data)
	newer := wire.Encoder(body)
	newer[len("profmeta")] = meta.Version + 1
	newer.AppendChecksum()
	check(t, os.WriteFile(path, newer, 0o600))
	wantError(t, errorOf(store.Open(filepath.Dir(path), nil)), store.ErrVersion, fmt.Sprint("version ", meta.Version+1))
}
