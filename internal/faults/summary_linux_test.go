package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// summarisedBudget is so small that its summaries are soon coarsened.
const summarisedBudget = 512 << 10

// importSession writes profiles that each give 1 to a function named for the session. Its value
// then counts them, however the summaries have been merged.
func importSession(st *store.Store, name string, r *rand.Rand, acknowledge func(ack) error) error {
	s, err := st.StartSession(store.SessionOptions{Name: name, Imported: true, Endless: true})
	if err != nil {
		return err
	}
	own := store.Sample{Stack: store.NewStack(store.NewFrame(fmt.Sprint("session ", s.ID()))), Values: []int64{1}}
	if err := acknowledge(ack{started, s.ID(), 0}); err != nil {
		return err
	}
	for seq := range 5 + r.IntN(40) {
		p := key{s.ID(), cpuTurn + turns*seq}.profile()
		p.Time = epoch.Add(time.Duration(s.ID())*12*time.Hour + time.Duration(seq)*10*time.Minute)
		for p.Samples = append(p.Samples, own); len(p.Samples) < 30; {
			p.Samples = append(p.Samples, store.Sample{Stack: randomStack(r), Values: []int64{1 + r.Int64N(1000)}})
		}
		if err := errors.Join(errorOf(s.Append(make([]byte, 1500))), errorOf(s.WriteProfile(p))); err != nil {
			return err
		}
		if err := acknowledge(ack{committed, s.ID(), 0}); err != nil {
			return err
		}
	}
	start := epoch.Add(time.Duration(s.ID()) * 12 * time.Hour)
	slow := store.Marker{Name: fmt.Sprint("route", s.ID()%2), Phase: markers.Interval, Start: start, End: start.Add(time.Duration(1 + r.IntN(1e9)))}
	trace := store.Trace{Start: slow.Start, End: slow.End, Data: key{s.ID(), 0}.raw()}
	if err := errors.Join(s.WriteMarker(slow), errorOf(s.WriteTrace(trace)), s.Close()); err != nil {
		return err
	}
	return acknowledge(ack{synced, s.ID(), 0})
}

// countProfiles returns how many profiles each session has had, and what that rests on.
func countProfiles(t failer, dir string, use store.SummaryUse) (map[store.SessionID]int, store.Basis, error) {
	t.Helper()
	ctx, q := context.Background(), store.Query{Summaries: store.Summaries{Use: use}}
	v, err := reader(t, dir).View(ctx)
	check(t, err)
	defer v.Close()
	basis, err := v.Basis(ctx, q, store.OfProfiles)
	check(t, err)
	tree, err := v.CallTree(ctx, q)
	if tree == nil {
		return nil, basis, err
	}
	functions, counts := tree.Functions, map[store.SessionID]int{}
	for _, c := range tree.Calls {
		if tree.Functions == nil {
			functions = append(functions, store.FunctionValue{Name: tree.Sites[c.Site].Function, Self: c.Self})
		}
	}
	for _, f := range functions {
		var id uint64
		if _, other := fmt.Sscanf(f.Name, "session %d", &id); other == nil {
			counts[store.SessionID(id)] += int(f.Self)
		}
	}
	return counts, basis, err
}

// wantEachOnce checks that every profile in the ledger counts once. A session that was not closed
// may have one more, which it had no time to acknowledge.
func (l *ledger) wantEachOnce(t failer, dir string, afterPowerCut bool) (summarised bool) {
	t.Helper()
	for _, use := range []store.SummaryUse{store.WhereEvicted, store.WhereFaster} {
		counts, basis, err := countProfiles(t, dir, use)
		if !errors.Is(err, store.ErrNoData) && (!afterPowerCut || !errors.Is(err, store.ErrPartial)) {
			check(t, err)
		}
		for id, records := range l.committed {
			least, most := len(records), len(records)+1
			if l.synced[id] > 0 {
				most = least
			} else if afterPowerCut {
				least = 0
			}
			if counts[id] < least || counts[id] > most {
				t.Fatalf("session %v counts %d profiles, and wrote %d; the answer lacks %+v", id, counts[id], len(records), basis.Missing)
			}
		}
		summarised = len(basis.Summarised) > 0
	}
	return summarised
}

func TestKillAtEachStepOfSummarisingNeitherDoublesNorDrops(t *testing.T) {
	points := []probe.Point{probe.SummaryWritten, probe.SummaryPublished, probe.MetaDrafted, probe.MetaRenamed, probe.ChunkRetired}
	kills, r := 0, seeded(20)
	for range scale(1, 100) {
		dir, l := newStore(t, summarisedBudget), newLedger()
		for n := range 20 {
			j := &job{Dir: dir, Name: "api", Imports: true, Seed: r.Uint64(), Sessions: 200, Point: points[n%len(points)], Skip: r.Int64N(12), Signal: syscall.SIGKILL}
			if !startChild(t, j).wait(t, l) {
				t.Fatalf("the child never came to %s", j.Point)
			}
			kills++
			l.wantEachOnce(t, dir, false)
		}
		if damage := verify(t, dir); len(damage) > 0 || !l.wantEachOnce(t, dir, false) {
			t.Fatalf("verify finds %+v, or nothing rests on summaries", damage)
		}
	}
	t.Logf("%d kills", kills)
}

func TestProcessesThatSummariseAtOnceNeitherDoubleNorDrop(t *testing.T) {
	dir, l := newStore(t, 2*summarisedBudget), newLedger()
	var children []*child
	for i, name := range []string{"api", "api", "web"} {
		children = append(children, startChild(t, &job{Dir: dir, Name: name, Imports: true, Seed: uint64(i), Sessions: scale(20, 200)}))
	}
	before := map[store.SessionID]int{}
	for children[0].hear(t, l, 40) {
		counts, basis, err := countProfiles(t, dir, store.WhereFaster)
		check(t, err)
		for id, n := range before {
			if counts[id] < n {
				t.Fatalf("session %v fell from %d profiles to %d; the answer lacks %+v", id, n, counts[id], basis.Missing)
			}
		}
		before = counts
		for _, other := range children[1:] {
			other.hear(t, l, 40)
		}
	}
	for _, c := range children {
		c.wait(t, l)
	}
	if !l.wantEachOnce(t, dir, false) {
		t.Error("nothing rests on summaries")
	}
}

func TestSimulatedPowerCutNeitherDoublesNorDropsASummarisedRecord(t *testing.T) {
	after, states := filepath.Join(t.TempDir(), "after"), 0
	for run := uint64(0); states < scale(20, 1500); run++ {
		for _, cut := range sabotageSummaries(t, run) {
			check(t, cut.image.writeTo(after))
			dir := filepath.Join(after, "store")
			cut.ledger.wantEachOnce(t, dir, true)
			st := open(t, dir, nil)
			check(t, errors.Join(importSession(st, "api", seeded(run), cut.ledger.note), st.Close()))
			if damage := verify(t, dir); !cut.ledger.wantEachOnce(t, dir, true) || len(damage) > 0 {
				t.Fatalf("verify finds %+v, or nothing rests on summaries", damage)
			}
			states++
		}
	}
	t.Logf("%d crash states", states)
}

// sabotageSummaries returns cuts from the time at which a full store goes on being written to.
func sabotageSummaries(t *testing.T, run uint64) []powerCut {
	root, r := t.TempDir(), seeded(run)
	d, err := newDisk(root)
	check(t, err)
	defer d.close()
	sab := &saboteur{disk: d, ledger: newLedger(), random: seeded(^run), resting: true}
	defer probe.Watch(sab)()
	st := open(t, filepath.Join(root, "store"), &store.Options{MaxBytes: summarisedBudget, SyncInterval: time.Hour})
	for n := range 16 {
		sab.mu.Lock()
		sab.resting = n < 14
		sab.mu.Unlock()
		check(t, importSession(st, "api", r, sab.ack))
	}
	check(t, errors.Join(st.Close(), sab.err))
	return sab.cuts
}

// keptRecords spells the kept markers and all traces, and reports whether the answers are partial.
func keptRecords(t failer, dir string) (all map[string]bool, partial bool) {
	t.Helper()
	ctx, st, q := context.Background(), reader(t, dir), store.Query{Summaries: store.Summaries{Use: store.WhereEvicted}}
	all, r := map[string]bool{}, &reading{warnings: map[query]error{}}
	check(t, drain(r, "markers", st.KeptMarkers(ctx, q), func(m store.Marker) error {
		all[fmt.Sprint("marker ", m.Session, m.Name, m.Start, m.End)] = true
		return nil
	}))
	check(t, drain(r, "traces", st.Traces(ctx, q), func(trace store.Trace) error {
		all[fmt.Sprint("trace ", trace.Session, trace.Start, trace.End, string(trace.Data))] = true
		return nil
	}))
	return all, len(r.warnings) > 0
}

func TestCorruptSummaryNeverGivesASilentWrongAnswer(t *testing.T) {
	sound, l, r := newStore(t, summarisedBudget), newLedger(), seeded(21)
	startChild(t, &job{Dir: sound, Name: "api", Imports: true, Sessions: 20}).wait(t, l)
	want, _, err := countProfiles(t, sound, store.WhereFaster)
	check(t, err)
	wantKept, _ := keptRecords(t, sound)
	if traces, _ := filepath.Glob(filepath.Join(sound, "summaries", "*.trace")); len(traces) == 0 {
		t.Fatal("no trace is kept")
	}
	dir, rounds, lossy := filepath.Join(t.TempDir(), "store"), scale(24, 3000), 0
	for round := range rounds {
		replaceWithCopy(t, dir, sound)
		files, err := filepath.Glob(filepath.Join(dir, "summaries", "[0-9m]*"))
		check(t, err)
		path := pick(r, files)
		b := blamed{t, fmt.Sprintf("round %d, %s", round, corrupt(t, r, path, pick(r, files)))}
		wantHonestCounts := func() (lacks bool) {
			got, basis, err := countProfiles(b, dir, store.WhereFaster)
			for id, n := range want {
				if lacks = lacks || got[id] < n; got[id] > n || got[id] < n && len(basis.Missing) == 0 {
					b.Fatalf("session %v counts %d profiles of %d, and the error is %v", id, got[id], n, err)
				}
			}
			return lacks
		}
		kept, partial := keptRecords(b, dir)
		for record := range kept {
			if !wantKept[record] || len(kept) < len(wantKept) && !partial {
				b.Fatalf("%d kept records of %d come with no warning, or this one is false: %.100s", len(kept), len(wantKept), record)
			}
		}
		damage := verify(b, dir)
		if slices.ContainsFunc(damage, func(d store.Damage) bool { return d.Path != path }) || wantHonestCounts() && len(damage) == 0 {
			b.Fatalf("verify finds %+v", damage)
		}
		st := open(b, dir, nil)
		check(b, errors.Join(st.Reindex(t.Context()), errorOf(st.PruneLost(t.Context())), st.Close()))
		if lacks := wantHonestCounts(); len(verify(b, dir)) > 0 || lacks && damage[0].Rebuildable {
			b.Fatalf("%+v is not mended", damage)
		} else if lacks {
			lossy++
		}
	}
	t.Logf("%d corruptions, of which %d lost records", rounds, lossy)
}

func TestCorruptBundleIsRefusedOrIntact(t *testing.T) {
	dir, l, r := newStore(t, roomyBudget), newLedger(), seeded(22)
	for _, name := range []string{"api", "web"} {
		l.record(t, dir, name, 50)
	}
	v, err := reader(t, dir).View(t.Context())
	check(t, err)
	defer v.Close()
	var sound bytes.Buffer
	check(t, v.WriteBundle(t.Context(), &sound, store.Query{}))
	check(t, errorOf(store.ReadBundle(sound.Bytes())))
	path, rounds := filepath.Join(t.TempDir(), "bundle"), scale(100, 1000)
	for range rounds {
		check(t, os.WriteFile(path, sound.Bytes(), 0o600))
		how := corrupt(t, r, path, chunkFiles(t, dir)[0])
		damaged, _ := os.ReadFile(path) // it may have been removed
		if _, err := store.ReadBundle(damaged); err == nil && !bytes.Equal(damaged, sound.Bytes()) {
			t.Fatalf("%s goes unnoticed", how)
		}
	}
	t.Logf("%d corruptions", rounds)
}
