package store_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// The columns of a model's profiles, one for each mode.
var modelTypes = []store.ValueType{store.Rate: {Name: "events", Unit: "count"}, store.Cumulative: allocated, store.Snapshot: inUse}

type modelKey struct{ path, tenant string }

type modelProfile struct {
	second int
	rows   map[modelKey][3]int64
}

func (m modelProfile) profile() *store.Profile {
	p := &store.Profile{Kind: store.Heap, Time: at(m.second), Types: modelTypes}
	for key, values := range m.rows {
		s := store.Sample{Stack: stackOf(key.path), Values: values[:]}
		if key.tenant != "" {
			s.Labels = []store.Label{{Key: "tenant", Value: key.tenant}}
		}
		p.Samples = append(p.Samples, s)
	}
	return p
}

// randomRun returns the profiles of a process that now and then restarts.
func randomRun(r *rand.Rand, profiles int) (run []modelProfile) {
	names := []string{"main", "f", "g"}
	for range 40 {
		names = append(names, noise(r))
	}
	last := modelProfile{second: r.IntN(40), rows: map[modelKey][3]int64{}}
	for range profiles {
		next := modelProfile{second: last.second + 1 + r.IntN(4), rows: maps.Clone(last.rows)}
		if r.IntN(8) == 0 {
			clear(next.rows)
		}
		for range r.IntN(12) {
			key := modelKey{tenant: []string{"", "a", "b"}[r.IntN(3)]}
			for depth := range r.IntN(4) {
				key.path += ";" + names[r.IntN(1+depth*depth*10)]
			}
			key.path = pathOf(stackOf(key.path))
			next.rows[key] = [3]int64{r.Int64N(100) - 10, next.rows[key][store.Cumulative] + r.Int64N(1000), r.Int64N(3) * r.Int64N(1000)}
		}
		run, last = append(run, next), next
	}
	return run
}

// modelAnswer works out an answer the slow way, a second at a time.
func modelAnswer(runs [][]modelProfile, mode store.Mode, since, until int, tenant string) stacks {
	sums, covered := map[modelKey]int64{}, map[int]bool{}
	add := func(p modelProfile, sign int64) {
		for key, values := range p.rows {
			sums[key] += sign * values[mode]
		}
	}
	for _, run := range runs {
		for i, p := range run {
			if p.second < since || p.second >= until {
				continue
			}
			add(p, 1)
			switch {
			case mode == store.Cumulative && i > 0 && !fell(run[i-1], p):
				add(run[i-1], -1)
			case mode == store.Snapshot:
				covered[p.second] = true
				for second := p.second + 1; i+1 < len(run) && second < min(run[i+1].second, until); second++ {
					add(p, 1)
					covered[second] = true
				}
			}
		}
	}
	values := stacks{}
	for key, sum := range sums {
		if seconds := int64(len(covered)); seconds > 0 {
			sum = (2*sum + seconds) / (2 * seconds)
		}
		if tenant == "" || key.tenant == tenant {
			values[key.path] += sum
		}
	}
	return dropZeros(values)
}

func fell(before, after modelProfile) bool {
	for key, values := range before.rows {
		if after.rows[key][store.Cumulative] < values[store.Cumulative] {
			return true
		}
	}
	return false
}

// writeInterleaved writes each run as a session, all at once and with raw blocks between.
func writeInterleaved(t *testing.T, st *store.Store, r *rand.Rand, runs [][]modelProfile) {
	left, sessions := slices.Clone(runs), make([]*store.Session, len(runs))
	for i := range runs {
		opts := imported([]string{"api", "web"}[r.IntN(2)])
		opts.Labels = map[string]string{"run": fmt.Sprint(i)}
		sessions[i] = start(t, st, opts)
	}
	for len(left) > 0 {
		i := r.IntN(len(left))
		write(t, sessions[i], left[i][0].profile())
		fill(t, sessions[i], r.IntN(4<<10))
		if left[i] = left[i][1:]; len(left[i]) == 0 {
			check(t, sessions[i].Close())
			left, sessions = slices.Delete(left, i, i+1), slices.Delete(sessions, i, i+1)
		}
	}
}

func compareWithModel(t *testing.T, st *store.Store, r *rand.Rand, runs [][]modelProfile) {
	t.Helper()
	for range 4 {
		since, until, tenant, selected := 0, 1000, "", runs
		var q store.Query
		if r.IntN(3) > 0 {
			since = r.IntN(80)
			until = since + 1 + r.IntN(60)
			q = window(since, until)
		}
		if r.IntN(3) == 0 {
			tenant, q.Labels = "a", []store.Matcher{store.LabelIs("tenant", "a")}
		}
		if i := r.IntN(3 * len(runs)); i < len(runs) {
			selected, q.Sessions = runs[i:i+1], []store.SessionID{store.SessionID(i + 1)}
		}
		for _, column := range modelTypes {
			q.Type = column.Name
			wantAnswer(t, st, q, modelAnswer(selected, column.Mode, since, until, tenant))
		}
	}
}

func TestAnswersAgreeWithAModelWhateverTheChunkSize(t *testing.T) {
	t.Parallel()
	for seed := range testenv.Rounds(10, 2) {
		for _, budget := range []int64{smallBudget, 4 << 20, 1 << 30} {
			t.Run(fmt.Sprintf("seed %d, budget %d", seed, budget), func(t *testing.T) {
				r := seeded(seed)
				runs := make([][]modelProfile, 2+r.IntN(3))
				for i := range runs {
					runs[i] = randomRun(r, 20+r.IntN(15))
				}
				st := newStore(t, budget)
				writeInterleaved(t, st, r, runs)
				if chunks := statsOf(t, st).Chunks; budget == smallBudget && chunks < 3 {
					t.Fatalf("%d chunks are too few to show anything", chunks)
				}
				check(t, st.Close())
				compareWithModel(t, reader(t, st.Dir()), r, runs)
				check(t, os.Remove(filepath.Join(st.Dir(), "index.db")))
				compareWithModel(t, reader(t, st.Dir()), r, runs)
			})
		}
	}
}

func TestEvictionNeverChangesTheAnswerForAWindowThatSurvives(t *testing.T) {
	t.Parallel()
	st, r := newStore(t, smallestBudget), seeded(1)
	check(t, st.SetSummaries(false)) // they would evict between the questions
	run := randomRun(r, testenv.Rounds(600, 200))
	s := start(t, st, named("api"))
	for n, p := range run {
		write(t, s, p.profile())
		if fill(t, s, 4<<10); n%25 != 24 {
			continue
		}
		// The window begins with the very first profile that is left.
		since, until := run[n+1-int(sessionsOf(t, st)[0].Profiles)].second, p.second+1
		q := window(since, until)
		for _, column := range modelTypes {
			q.Type = column.Name
			wantAnswer(t, st, q, modelAnswer([][]modelProfile{run[:n+1]}, column.Mode, since, until, ""))
		}
	}
	if left := sessionsOf(t, st)[0]; !left.Truncated || left.Name != "api" || int(left.Profiles) > len(run)/3 {
		t.Errorf("most of the session should be gone, and its name left: %+v", left)
	}
}
