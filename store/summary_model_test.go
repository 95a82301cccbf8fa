package store_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

const (
	hour = 3600
	day  = 24 * hour
)

var (
	served = markers.MustRegister(markers.Schema{Name: "Served", Fields: []markers.Field{
		{Key: "status", Format: markers.FormatInteger}, {Key: "text", Format: markers.FormatString},
	}})
	queueLength = &store.Counter{Name: "queue"}
	wallSamples = &store.Sampling{Kind: store.Wall, Types: []store.ValueType{{Name: "samples", Unit: "count"}}, Interval: time.Millisecond}
)

// A script writes the same records to any store.
type script []func(*store.Session) error

func randomPath(r *rand.Rand) string {
	path := []string{"main"}
	for range 1 + r.IntN(4) {
		path = append(path, fmt.Sprint("f", r.IntN(12))) // some recur
	}
	return strings.Join(path, ";")
}

// randomDay returns a record of each sort every few minutes. The noise makes the detail large.
func randomDay(r *rand.Rand, number int) (s script) {
	grown, open := stacks{}, []store.Marker(nil)
	profile := func(p *store.Profile) {
		for i := range p.Samples {
			if route := r.IntN(4); route > 0 && p.Kind == store.CPU {
				p.Samples[i].Labels = []store.Label{{Key: "route", Value: fmt.Sprint("/", route)}}
			}
		}
		s = append(s, func(to *store.Session) error { return errorOf(to.WriteProfile(p)) })
	}
	marker := func(m store.Marker) { s = append(s, func(to *store.Session) error { return to.WriteMarker(m) }) }
	for now := number*day + r.IntN(hour); now < (number+1)*day-hour; now += 60 + r.IntN(hour/2) {
		work, levels := stacks{}, stacks{}
		if r.IntN(20) == 0 {
			grown = stacks{} // a restart
		}
		for range 8 {
			work[randomPath(r)] += int64(1+r.IntN(50)) * 1e7
			levels[randomPath(r)] += r.Int64N(1 << 30)
		}
		grown[randomPath(r)] += r.Int64N(1 << 20)
		profile(profileOf(store.CPU, cpuTime, now, work))
		profile(profileOf(store.Mutex, allocated, now, grown))
		profile(profileOf(store.Heap, inUse, now, levels))

		attrs := []markers.Attr{markers.Int("status", 200+300*(r.IntN(10)/9)), markers.String("text", noise(r)+noise(r))}
		took := time.Duration(math.Exp(r.Float64() * 22))
		marker(store.Marker{Type: served, Name: fmt.Sprint("GET /", r.IntN(3)), Phase: markers.Interval, Start: at(now), End: at(now).Add(took), Attrs: attrs})
		for range 20 {
			marker(store.Marker{Type: served, Name: "log", Start: at(now), Attrs: []markers.Attr{markers.String("text", noise(r)+noise(r))}})
		}
		if len(open) > 0 && r.IntN(2) == 0 {
			marker(store.Marker{Type: served, Name: "job", Phase: markers.End, Start: open[0].Start, End: at(now)})
			open = open[1:]
		} else if r.IntN(2) == 0 {
			open = append(open, store.Marker{Type: served, Name: "job", Phase: markers.Start, Start: at(now)})
			marker(open[len(open)-1])
		}
		level := store.CounterValue{Counter: queueLength, Time: at(now), Value: float64(r.IntN(1000))}
		sample := store.TimedSample{Sampling: wallSamples, Time: at(now), Stack: stackOf(randomPath(r))}
		s = append(s, func(to *store.Session) error { return errors.Join(to.WriteCounter(level), to.WriteSample(sample)) })
	}
	return s
}

// play writes a script as an import, which it closes and reopens halfway.
func (s script) play(t testing.TB, st *store.Store, opts store.SessionOptions) {
	t.Helper()
	to := start(t, st, opts)
	for i, write := range s {
		if i == len(s)/2 {
			check(t, to.Close())
			var err error
			to, err = st.ReopenSession(t.Context(), to.ID())
			check(t, err)
		}
		check(t, write(to))
	}
	check(t, to.Close())
}

// figures are an answer, by what each number is of.
type figures = map[string]float64

func functionFigures(t testing.TB, v *store.View, q store.Query) figures {
	t.Helper()
	tree, err := v.CallTree(t.Context(), q)
	if errors.Is(err, store.ErrNoData) && !errors.Is(err, store.ErrPartial) {
		return figures{}
	}
	check(t, err)
	all, path, inCalls := figures{"total": float64(tree.Total)}, []string(nil), int64(0)
	for _, c := range tree.Calls {
		path, inCalls = append(path[:c.Depth], tree.Sites[c.Site].Function), inCalls+c.Self
		if tree.Functions == nil {
			all["self "+path[c.Depth]] += float64(c.Self)
			for _, name := range slices.Compact(slices.Sorted(slices.Values(path))) {
				all["total "+name] += float64(c.Self)
			}
		}
	}
	all["total with no stack"] = float64(tree.Total - inCalls)
	for _, f := range tree.Functions {
		all["self "+f.Name], all["total "+f.Name] = float64(f.Self), float64(f.Total)
	}
	return all
}

// termFigures adds up each day's terms, and snapshots by how long they stood.
func termFigures(t testing.TB, v *store.View, q store.Query) figures {
	t.Helper()
	all := figures{}
	q.Summaries.Function = "f1"
	for term, err := range v.Terms(t.Context(), q) {
		if errors.Is(err, store.ErrNoData) {
			break
		}
		check(t, err)
		for _, s := range term.Samples {
			value := float64(s.Values[0])
			if term.Type.Mode == store.Snapshot {
				value *= term.Duration.Seconds()
			}
			if all["total"] += value; slices.Contains(strings.Split(pathOf(s.Stack), ";"), "f1") {
				all["through f1"] += value
			}
		}
	}
	return all
}

type markerTally struct {
	figures
	durations map[string][]time.Duration
}

func (m markerTally) add(s store.MarkerStats) {
	m.figures["count "+s.Name] += float64(s.Count)
	m.figures["failed "+s.Name] += float64(s.Failed)
	if s.Timed == 0 {
		return
	}
	if least, known := m.figures["min "+s.Name]; !known || float64(s.Min) < least {
		m.figures["min "+s.Name] = float64(s.Min)
	}
	m.figures["max "+s.Name] = max(m.figures["max "+s.Name], float64(s.Max))
	m.figures["sum "+s.Name] += float64(s.Total)
	for _, d := range s.Durations {
		m.durations[s.Name] = append(m.durations[s.Name], slices.Repeat([]time.Duration{d.Duration}, int(d.Count))...)
	}
}

func markerFigures(t testing.TB, v *store.View, q store.Query) figures {
	t.Helper()
	tally := markerTally{figures{}, map[string][]time.Duration{}}
	for _, s := range collect(t, v.MarkerStats(t.Context(), q)) {
		tally.add(s)
	}
	for _, m := range collect(t, v.Markers(t.Context(), q)) {
		s := store.MarkerStats{Name: m.Name, Count: 1}
		if d := m.End.Sub(m.Start); !m.End.IsZero() {
			s.Timed, s.Min, s.Max, s.Total, s.Durations = 1, d, d, d, []store.DurationCount{{Duration: d, Count: 1}}
		}
		if slices.ContainsFunc(m.Attrs, func(a markers.Attr) bool { return a.Key == "status" && a.Value.Int64() == 500 }) {
			s.Failed = 1
		}
		if m.Phase != markers.Start {
			tally.add(s)
		}
	}
	for name, all := range tally.durations {
		slices.Sort(all)
		tally.figures["percentile 50 "+name], tally.figures["percentile 99 "+name] = float64(all[len(all)/2]), float64(all[len(all)*99/100])
	}
	return tally.figures
}

func counterFigures(t testing.TB, v *store.View, q store.Query) figures {
	t.Helper()
	all, spans := figures{}, collect(t, v.CounterStats(t.Context(), q))
	for _, c := range collect(t, v.Counters(t.Context(), q)) {
		spans = append(spans, store.CounterStats{End: c.Time, Count: 1, Last: c.Value, Min: c.Value, Max: c.Value, Mean: c.Value})
	}
	slices.SortStableFunc(spans, func(a, b store.CounterStats) int { return a.End.Compare(b.End) })
	for _, s := range spans {
		all["count"] += float64(s.Count)
		all["sum"] += math.Round(s.Mean * float64(s.Count))
		all["last"], all["max"], all["1000 less min"] = s.Last, max(all["max"], s.Max), max(all["1000 less min"], 1000-s.Min)
	}
	return all
}

type modelQuestion struct {
	kind      store.Kind
	of        store.Subject
	answer    func(testing.TB, *store.View, store.Query) figures
	tolerance float64
}

var modelQuestions = []modelQuestion{
	{store.CPU, store.OfProfiles, functionFigures, 0}, {store.Mutex, store.OfProfiles, functionFigures, 0},
	{store.Wall, store.OfProfiles, functionFigures, 0}, {store.Heap, store.OfProfiles, functionFigures, 1e-6},
	{store.CPU, store.OfProfiles, termFigures, 0}, {store.Mutex, store.OfProfiles, termFigures, 0}, {store.Heap, store.OfProfiles, termFigures, 1e-6},
	{"", store.OfMarkers, markerFigures, 0}, {"", store.OfCounters, counterFigures, 0},
}

func wantFigures(t testing.TB, about string, got, want figures, tolerance float64) {
	t.Helper()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		allowed := tolerance * want["total"]
		if strings.HasPrefix(key, "percentile") {
			allowed = want[key] / 100
		}
		if math.Abs(got[key]-want[key]) > allowed {
			t.Errorf("%s: %s is %.0f, want %.0f", about, key, got[key], want[key])
			return
		}
	}
}

func randomQuery(t testing.TB, r *rand.Rand, days int) store.Query {
	q := matching(t, [][]string{nil, nil, {"version=v1"}, {"route=/1"}, {"route!=/2"}, {"pod=p0"}}[r.IntN(6)]...)
	q.Name = []string{"", "api", "worker"}[r.IntN(3)]
	since, until := r.IntN(days*day), r.IntN(days*day)
	switch since, until = min(since, until), max(since, until); r.IntN(3) {
	case 0:
		q.Since, q.Until = at(since), at(until)
	case 1:
		q.Since, q.Until = at(since/day*day), at((until/day+1)*day)
	}
	return q
}

// An answer from summaries is that of a store which keeps everything, unless its basis says otherwise.
func TestSummariesAgreeWithAStoreThatKeepsEverything(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const days = 24
	for seed := range testenv.Rounds(3, 1) {
		r := seeded(seed)
		whole, roomy, small := newStore(t, 0), newStore(t, 64<<20), newStore(t, smallBudget)
		check(t, whole.SetSummaries(false))
		for number := range days {
			opts := imported([]string{"api", "api", "worker"}[r.IntN(3)])
			opts.Labels = map[string]string{"version": fmt.Sprint("v", number/8), "pod": fmt.Sprint("p", r.IntN(2))}
			s := randomDay(r, number)
			for _, st := range []*store.Store{whole, roomy, small} {
				s.play(t, st, opts)
			}
		}
		small = atRest(t, small)
		check(t, roomy.Reindex(t.Context()))
		if stats := statsOf(t, small); stats.Evicted.Bytes < smallBudget || stats.Bytes > smallBudget || statsOf(t, whole).SummaryBytes > 0 {
			t.Fatalf("got %+v", stats)
		}
		wantNoDamage(t, small.Dir())
		truth := viewOf(t, whole)
		for name, st := range map[string]*store.Store{"roomy": roomy, "small": small} {
			v, compared := viewOf(t, st), 0
			for range 20 {
				q := randomQuery(t, r, days)
				for i, question := range modelQuestions {
					q.Kind, q.Summaries = question.kind, store.Summaries{}
					want := question.answer(t, truth, q)
					q.Summaries = store.Summaries{Use: []store.SummaryUse{store.WhereEvicted, store.WhereFaster, store.WhereFaster}[r.IntN(3)], Paths: r.IntN(2) == 0}
					basis, err := v.Basis(t.Context(), q, question.of)
					check(t, err)
					about := fmt.Sprintf("seed %d, %s store, question %d, %+v", seed, name, i, q)
					if len(basis.Missing)+len(basis.RoundedIn)+len(basis.RoundedOut) == 0 {
						wantFigures(t, about, question.answer(t, v, q), want, question.tolerance)
						compared += min(basis.Spans, 1)
					} else if st == roomy || q.Since.IsZero() && len(q.Labels) == 0 {
						t.Errorf("%s: it rests on %+v", about, basis)
					}
				}
			}
			if compared < 30 {
				t.Errorf("seed %d: only %d answers of the %s store used summaries", seed, compared, name)
			}
		}
	}
}
