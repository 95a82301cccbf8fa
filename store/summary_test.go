package store_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var summarised = store.Query{Summaries: store.Summaries{Use: store.WhereFaster}}

// importDay imports a profile of 1 for each hour of a day, among raw blocks that fill the store.
func importDay(t *testing.T, st *store.Store, name string, number int) store.SessionID {
	t.Helper()
	s := start(t, st, imported(name))
	for h := range 24 {
		write(t, s, profileOf(store.CPU, cpuTime, number*day+h*hour, stacks{fmt.Sprint("main;day", number, "end"): 1}))
		fill(t, s, 4<<10)
	}
	check(t, s.Close())
	return s.ID()
}

// storeOfDays has evicted about half of them.
func storeOfDays(t *testing.T) (st *store.Store, days int) {
	t.Helper()
	st = newStore(t, smallBudget)
	for ; days < 16; days++ {
		importDay(t, st, "api", days)
	}
	return atRest(t, st), days
}

// atRest opens a store anew, so that no upkeep changes it between two questions.
func atRest(t *testing.T, st *store.Store) *store.Store {
	t.Helper()
	check(t, st.Close())
	return open(t, st.Dir(), nil)
}

func basisOf(t *testing.T, st *store.Store, q store.Query) store.Basis {
	t.Helper()
	basis, err := st.Basis(t.Context(), q, store.OfProfiles)
	check(t, err)
	return basis
}

func wantGaps(t *testing.T, st *store.Store, q store.Query, want ...store.GapCause) {
	t.Helper()
	var got []store.GapCause
	missing := basisOf(t, st, q).Missing
	for _, gap := range missing {
		got = append(got, gap.Cause)
	}
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
		t.Errorf("the answer lacks %+v, want the causes %v", missing, want)
	}
}

func summaryFiles(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "summaries", "*.sum"))
	check(t, err)
	return paths
}

func TestSummariesAreOptInAndAnswersSayWhatTheyLack(t *testing.T) {
	t.Parallel()
	st, days := storeOfDays(t)
	wantTotal(t, st, summarised, int64(24*days))
	wantGaps(t, st, summarised)
	if basis := basisOf(t, st, summarised); len(basis.Summarised) != 1 || !basis.Summarised[0].Start.Equal(at(0)) {
		t.Errorf("got %+v", basis)
	}
	wantGaps(t, st, store.Query{}, store.Unanswerable)
	if _, invented := answer(t, st, store.Query{})[store.Remainder]; invented || sessionsOf(t, st)[0].ID == 1 {
		t.Error("a query that did not ask for summaries has met one")
	}
	first := collect(t, st.Sessions(t.Context(), summarised))[0]
	if first.ID != 1 || first.Gone == nil || first.Gone.By.IsZero() || first.Profiles != 24 || first.Status != store.Closed {
		t.Errorf("got %+v", first)
	}
	wantError(t, errorOf(st.CrashReport(t.Context(), 1)), store.ErrNoSession, "evicted to keep within the limits, by 20", "only its summary is left")
	reach, err := st.Reach(t.Context())
	if check(t, err); len(reach) != 1 || !reach[0].Summaries.Equal(at(0)) || !reach[0].Detail.Equal(sessionsOf(t, st)[0].Start) {
		t.Errorf("got %+v", reach)
	}
	if held := at(days * day).Sub(reach[0].Detail); reach[0].DetailLasts < held/2 || reach[0].DetailLasts > held*5/4 {
		t.Errorf("the detail is to last %v, and the full store has %v", reach[0].DetailLasts, held)
	}
}

func TestNameThatHardlyWritesTakesLittleFromTheForecast(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	s := start(t, st, imported("busy"))
	write(t, s, cpuAt(0, 1))
	write(t, s, cpuAt(hour, 1))
	fill(t, s, 1<<20)
	record(t, st, imported("quiet"), cpuAt(0, 1), cpuAt(day, 1))
	reach, err := st.Reach(t.Context())
	if check(t, err); reach[0].DetailLasts < 600*time.Hour || reach[0].DetailLasts > 768*time.Hour {
		t.Errorf("a MiB an hour is to last %v", reach[0].DetailLasts)
	}
}

func TestStoreWithSummariesOffReportsGapsAndGainsThemLater(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	check(t, open(t, st.Dir(), nil).SetSummaries(false))
	for number := range 12 {
		importDay(t, st, "api", number)
	}
	if len(summaryFiles(t, st.Dir())) > 0 || !statsOf(t, st).SummariesOff {
		t.Error("it has made summaries")
	}
	wantGaps(t, st, summarised, store.Unsummarised)
	st = atRest(t, st)
	left := answer(t, st, store.Query{})

	check(t, st.SetSummaries(true))
	for number := 12; number < 24; number++ {
		importDay(t, st, "api", number)
	}
	st = atRest(t, st)
	wantTotal(t, st, summarised, 12*24+sumOf(left))
	for _, gap := range basisOf(t, st, summarised).Missing {
		if oldest := collect(t, st.Sessions(t.Context(), store.Query{}))[0].Created; gap.End.After(oldest) {
			t.Errorf("%+v has moved along with the ring", gap)
		}
	}
}

func sumOf(values stacks) (total int64) {
	for v := range maps.Values(values) {
		total += v
	}
	return total
}

func TestChattyNeighbourLeavesAQuietServiceItsHistoryAndItsPanic(t *testing.T) {
	t.Parallel()
	dir, crashed := crashedCopy(t, "panic: boom\n")
	st := open(t, dir, &store.Options{MaxBytes: floodBudget})
	quiet := []store.SessionID{importDay(t, st, "quiet", 0), importDay(t, st, "quiet", 1)}
	for range 3 {
		crash(t, dir) // with no report, as after os.Exit
	}
	recordRaw(t, st, "chatty", 2*floodBudget)
	wantTotal(t, st, store.Query{Sessions: quiet}, 48)
	recordRaw(t, st, sessionsOf(t, st)[0].Name, floodBudget) // its own name's, which takes older chunks
	if report, err := st.CrashReport(t.Context(), crashed); err != nil || report.Text != "panic: boom\n" {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestManySmallNamesHaveOneShareBetweenThem(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	st := newStore(t, smallBudget)
	id, _ := recordRaw(t, st, "real", smallBudget/5)
	for i := range 100 {
		recordRaw(t, st, fmt.Sprint("job", i), 6<<10)
	}
	if got := sessionsOf(t, st); got[0].ID != id || got[0].Truncated || len(got) > 100 {
		t.Errorf("%d sessions are left, and the first is %+v", len(got), got[0])
	}
}

func TestCrashAndSlowestIntervalsOutliveTheirChunks(t *testing.T) {
	t.Parallel()
	dir, crashed := crashedCopy(t, "panic: boom\n")
	st := open(t, dir, nil)
	s := start(t, st, imported("api"))
	for i := range 100 {
		check(t, s.WriteMarker(store.Marker{Name: "GET /", Phase: markers.Interval, Start: at(i), End: at(i + i*37%100)}))
	}
	check(t, errors.Join(s.WriteMarker(store.Marker{Name: "hung", Phase: markers.Start, Start: at(0)}), s.Close()))
	check(t, st.Summarise())
	check(t, st.EvictAll())

	if kept := collect(t, st.KeptCrashes(t.Context(), store.Query{})); len(kept) != 1 || kept[0].Session != crashed || kept[0].Text != "panic: boom\n" {
		t.Errorf("got %+v", kept)
	}
	if kept := collect(t, st.KeptMarkers(t.Context(), store.Query{})); len(kept) != 5 || kept[0].End.Sub(kept[0].Start) != 99*time.Second {
		t.Errorf("got %+v", kept)
	}
	if open := collect(t, st.Markers(t.Context(), summarised)); len(open) != 1 || open[0].Name != "hung" {
		t.Errorf("got %+v", open)
	}
}

func TestPruningDeletesSummariesButNotPinnedOnes(t *testing.T) {
	t.Parallel()
	st, days := storeOfDays(t)
	check(t, st.Pin(t.Context(), 2))
	_, _, err := st.PruneSessions(t.Context(), 1, store.SessionID(days))
	check(t, err)
	wantTotal(t, st, summarised, int64(24*(days-2)))
	wantGaps(t, st, summarised)
	wantNoTrace(t, st, "day0end")

	check(t, errorOf(st.DiscardBefore(t.Context(), at(4*day))))
	wantTotal(t, st, summarised, int64(24*(days-4)))
	wantGaps(t, st, summarised, store.SummaryDeleted)
	wantNoTrace(t, st, "day2end")

	check(t, errorOf(st.Prune(store.Limits{MaxAge: 1})))
	wantTotal(t, st, summarised, 24)
	check(t, st.Unpin(t.Context(), 2))
	check(t, errorOf(st.SetLimits(store.Limits{MaxBytes: smallBudget, MaxAge: 1})))
	if files := summaryFiles(t, st.Dir()); len(files) > 0 {
		t.Errorf("%v outlive the maximum age", files)
	}
}

// wantNoTrace checks that no file of summaries has a function's name any more.
func wantNoTrace(t *testing.T, st *store.Store, function string) {
	t.Helper()
	if names := st.SummarisedFunctions(); len(names) == 0 || slices.Contains(names, function) {
		t.Errorf("the summaries have %v", names)
	}
}

func TestSummaryExpiresWhileItsWriterIsIdle(t *testing.T) {
	t.Parallel()
	st := open(t, t.TempDir(), &store.Options{SyncInterval: 10 * time.Millisecond})
	importDay(t, st, "api", 0)
	check(t, errors.Join(st.Summarise(), st.EvictAll(), errorOf(st.SetLimits(store.Limits{MaxBytes: smallBudget, MaxAge: 2 * time.Second}))))
	for deadline := time.Now().Add(time.Minute); len(summaryFiles(t, st.Dir())) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the summary is still there")
		}
	}
}

func TestSummariesGrowCoarserAndAreDeletedLast(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	st, r := newStore(t, 64<<20), seeded(1)
	const days = 40
	for number := range days {
		s := start(t, st, imported("api"))
		for h := range 12 {
			work := stacks{"main": 1}
			for range 40 {
				work[randomPath(r)] = 1 + r.Int64N(1e6)
			}
			write(t, s, profileOf(store.CPU, cpuTime, number*day+h*hour, work))
		}
		check(t, s.Close())
	}
	want := functionFigures(t, viewOf(t, st), store.Query{})
	check(t, errors.Join(st.Summarise(), st.EvictAll(), errorOf(st.SetLimits(store.Limits{MaxBytes: smallestBudget}))))
	wantFigures(t, "in the smallest budget", functionFigures(t, viewOf(t, st), summarised), want, 0)
	sessions := collect(t, st.Sessions(t.Context(), summarised))
	if sessions[0].Merged < 2 || testenv.DiskBytes(filepath.Join(st.Dir(), "summaries")) > smallestBudget/8 {
		t.Fatalf("%d sessions take %d bytes", len(sessions), statsOf(t, st).SummaryBytes)
	}
	_, _, err := st.PruneSessions(t.Context(), 2)
	wantError(t, err, store.ErrInvalid, "merged", fmt.Sprint("sessions 1-", sessions[0].Merged))

	// A window inside a span counts all of it or none, and says so.
	q := summarised
	q.Since, q.Until = at(10*day+hour), at(10*day+2*hour)
	if basis := basisOf(t, st, q); len(basis.RoundedIn)+len(basis.RoundedOut) != 1 {
		t.Errorf("got %+v", basis)
	}

	check(t, errorOf(st.Prune(store.Limits{MaxBytes: 1})))
	wantTotal(t, st, summarised, 0)
	wantGaps(t, st, summarised, store.SummaryDeleted)
}

func TestDamagedSummaryIsRebuiltOrReported(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	importDay(t, st, "api", 0)
	importDay(t, st, "web", 0)
	check(t, st.Summarise())
	garbleOne := func() {
		path := summaryFiles(t, st.Dir())[0]
		b, err := os.ReadFile(path)
		check(t, err)
		b[len(b)-1]++
		check(t, os.WriteFile(path, b, 0o600))
	}
	garbleOne()
	wantTotal(t, st, summarised, 48)
	if damage := damageIn(t, st.Dir()); len(damage) != 1 || !damage[0].Rebuildable {
		t.Errorf("got %+v", damage)
	}
	check(t, errors.Join(st.Reindex(t.Context()), st.EvictAll()))
	wantNoDamage(t, st.Dir())
	wantTotal(t, st, summarised, 48)

	garbleOne()
	if tree, err := st.CallTree(t.Context(), summarised); !errors.Is(err, store.ErrPartial) || tree.Total != 24 {
		t.Errorf("got %+v, %v", tree, err)
	}
	wantGaps(t, st, summarised, store.Unreadable)
	wantError(t, st.Backup(t.Context(), t.TempDir()), store.ErrPartial)
	if damage := damageIn(t, st.Dir()); len(damage) != 1 || damage[0].Rebuildable || len(damage[0].Sessions) != 1 {
		t.Errorf("got %+v", damage)
	}
	check(t, errorOf(st.PruneLost(t.Context())))
	wantTotal(t, st, summarised, 24)
}

func TestBackupHasTheSummaries(t *testing.T) {
	t.Parallel()
	st, days := storeOfDays(t)
	dir := t.TempDir()
	check(t, errors.Join(st.Close(), reader(t, st.Dir()).Backup(t.Context(), dir)))
	wantTotal(t, reader(t, dir), summarised, int64(24*days))
	wantNoDamage(t, dir)
}

func TestQueryWithSummariesWritesNothing(t *testing.T) {
	t.Parallel()
	st, days := storeOfDays(t)
	check(t, st.Close())
	before := filesIn(t, st.Dir())
	wantTotal(t, reader(t, st.Dir()), summarised, int64(24*days))
	if !maps.Equal(before, filesIn(t, st.Dir())) {
		t.Error("the store has changed")
	}
}

func TestCrashLoopSummarisesAsItStarts(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallestBudget)
	const crashes = 30
	for range crashes {
		crash(t, st.Dir())
	}
	q := summarised
	q.Status = store.Crashed
	if got := len(collect(t, st.Sessions(t.Context(), q))); got != crashes || len(sessionsOf(t, st)) == crashes {
		t.Errorf("%d crashes are known, and %d have records", got, len(sessionsOf(t, st)))
	}
}

func TestStoreOfTheFirstReleaseGainsSummaries(t *testing.T) {
	t.Parallel()
	st := open(t, copyOfV1(t), nil)
	want := functionFigures(t, viewOf(t, st), store.Query{Type: "cpu"})
	check(t, st.Summarise())
	wantAnswersOfV1(t, st)
	check(t, st.EvictAll())
	q := summarised
	q.Type, q.Summaries.Paths = "cpu", true
	wantFigures(t, "with no chunks", functionFigures(t, viewOf(t, st), q), want, 0)
}

func TestManySmallNamesShareTheirFilesOfSummaries(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	for i := range 200 {
		write(t, start(t, st, imported(fmt.Sprint("service", i))), cpuAt(i, int64(i)))
	}
	st = atRest(t, st)
	check(t, errors.Join(st.Summarise(), st.EvictAll(), errorOf(st.SetLimits(store.Limits{MaxBytes: 300 << 10}))))
	if files := summaryFiles(t, st.Dir()); len(files) > 10 {
		t.Errorf("there are %d files", len(files))
	}
	for _, i := range []int64{1, 77, 199} {
		q := summarised
		q.Name = fmt.Sprint("service", i)
		wantTotal(t, st, q, i)
	}
}

func TestIDThatNeverGotARecordIsNoGap(t *testing.T) {
	t.Parallel()
	st, days := storeOfDays(t)
	check(t, meta.Update(st.Dir(), func(s *meta.State) error { // as a process that is killed as it starts
		s.LastSession++
		return nil
	}))
	importDay(t, st, "api", days)
	wantGaps(t, atRest(t, st), summarised)
}

func TestCrashIsSummarisedBeforeALaterOneTakesItsProtection(t *testing.T) {
	t.Parallel()
	dir, crashed := crashedCopy(t, "panic: boom\n")
	st := open(t, dir, nil)
	for number := range 12 {
		importDay(t, st, "api", number)
	}
	st = atRest(t, st)
	check(t, st.EvictAll())
	if kept := collect(t, st.KeptCrashes(t.Context(), store.Query{})); len(kept) != 1 || kept[0].Session != crashed {
		t.Errorf("got %+v", kept)
	}
}

func TestProgramWithManyFunctionsKeepsItsHistoryInASmallBudget(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	st, r, work := newStore(t, floodBudget), seeded(1), stacks{}
	for range 1500 { // their names take more than a 64th of the budget
		work["main;"+noise(r)] = 1
	}
	const days = 30
	for number := range days {
		s := start(t, st, imported("api"))
		write(t, s, profileOf(store.CPU, cpuTime, number*day, work))
		fill(t, s, 64<<10)
		check(t, s.Close())
	}
	st = atRest(t, st)
	wantTotal(t, st, summarised, days*1500)
	if basis := basisOf(t, st, summarised); len(basis.Summarised) != 1 || basis.Summarised[0].Width > 24*time.Hour {
		t.Errorf("got %+v", basis)
	}
}

func TestChunkThatOutstaysItsNeighboursDoesNotStretchTheForecast(t *testing.T) {
	t.Parallel()
	st := newStore(t, smallBudget)
	pinned, _ := record(t, st, imported("api"), cpuAt(-100*day, 1))
	check(t, st.Pin(t.Context(), pinned))
	for number := range 16 {
		importDay(t, st, "api", number)
	}
	reach, err := atRest(t, st).Reach(t.Context())
	if check(t, err); reach[0].DetailLasts < 4*day*time.Second || reach[0].DetailLasts > 10*day*time.Second {
		t.Errorf("96 KiB a day is to last %v in 1 MiB", reach[0].DetailLasts)
	}
}

func TestSummaryThatIsOverwrittenByAnotherIsDamage(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	importDay(t, st, "api", 0)
	importDay(t, st, "web", 0)
	check(t, errors.Join(st.Summarise(), st.EvictAll()))
	files := summaryFiles(t, st.Dir())
	other, err := os.ReadFile(files[1])
	check(t, errors.Join(err, os.WriteFile(files[0], other, 0o600)))
	if tree, err := st.CallTree(t.Context(), summarised); !errors.Is(err, store.ErrPartial) || tree.Total != 24 {
		t.Errorf("got %+v, %v", tree, err)
	}
	if damage := damageIn(t, st.Dir()); len(damage) != 1 || damage[0].Path != files[0] {
		t.Errorf("got %+v", damage)
	}
}
