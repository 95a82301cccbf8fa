package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

var (
	newYear  = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	cpuNanos = store.ValueType{Name: "cpu", Unit: "nanoseconds"}
)

const (
	day    = 24 * time.Hour
	period = int64(10 * time.Millisecond)
)

func cpuProfileAt(at time.Time, length time.Duration, samples ...store.Sample) *store.Profile {
	return &store.Profile{Kind: store.CPU, Time: at, Duration: length, Types: []store.ValueType{cpuNanos}, Period: period, PeriodType: cpuNanos, Samples: samples}
}

// askPartly is ask for an answer that comes with warnings, which it returns.
func askPartly[T any](u user, args ...string) (answer T, warnings string) {
	u.Helper()
	stdout, warnings := u.run(append(args, "--json")...)
	check(u.T, json.Unmarshal([]byte(stdout), &answer))
	return answer, warnings
}

type changeAnswer struct {
	Function string
	At       time.Time
}

// A ledger adds up what was written, by function.
type ledger map[string]functionAnswer

func (l ledger) add(path []string, v int64) {
	for i, name := range path {
		f := l[name]
		if f.Name = name; !slices.Contains(path[:i], name) {
			f.Total += v
		}
		if i == len(path)-1 {
			f.Self += v
		}
		l[name] = f
	}
}

func (l ledger) check(t *testing.T, top topAnswer) {
	t.Helper()
	var total int64
	for _, f := range top.Functions {
		if total += f.Self; f != l[f.Name] {
			t.Fatalf("got %+v, want %+v", f, l[f.Name])
		}
	}
	if len(top.Functions) != len(l) || top.Total != total {
		t.Errorf("got %d functions of %d, which add up to %d of %d", len(top.Functions), len(l), total, top.Total)
	}
}

var wholeYear = flag.Bool("whole-year", false, "write the year at its full rate")

func TestAYearOfOneServiceIsAnsweredExactly(t *testing.T) {
	t.Parallel()
	// The short form has an eighth of the samples, in a quarter of the budget.
	perDay, samples, budget := 18, 500, int64(4<<20)
	if *wholeYear {
		perDay, samples, budget = 72, 1000, 16<<20
	}
	const slower, slowerFrom = "main.f110", 100
	r := rand.New(rand.NewPCG(1, 2))
	paths, stacks := [][]string{{"main.main"}}, []*store.Stack{store.NewStack(store.NewFrame("main.main"))}
	for i := 1; i < 3000; i++ {
		caller, name := r.IntN(i), fmt.Sprint("main.f", 1+i%599)
		paths, stacks = append(paths, append(slices.Clip(paths[caller]), name)), append(stacks, &store.Stack{Frame: store.NewFrame(name), Caller: stacks[caller]})
	}

	u, all, firstVersion := newUser(t), make([]int64, len(paths)), make([]int64, len(paths))
	st, err := store.Open(u.store(), &store.Options{MaxBytes: budget})
	check(t, err)
	for d := range 365 {
		s, err := st.StartSession(store.SessionOptions{Name: "api", Imported: true, Labels: map[string]string{"version": fmt.Sprint(d / 30)}})
		check(t, err)
		for n := range perDay {
			p := cpuProfileAt(newYear.Add(time.Duration(d)*day+day/time.Duration(perDay)*time.Duration(n)), 10*time.Second)
			for range samples {
				i, v := r.IntN(len(paths)), period
				if d >= slowerFrom && slices.Contains(paths[i], slower) {
					v *= 3
				}
				p.Samples, all[i] = append(p.Samples, store.Sample{Stack: stacks[i], Values: []int64{v}}), all[i]+v
			}
			_, err = s.WriteProfile(p)
			check(t, err)
		}
		if check(t, s.Close()); d == 29 {
			copy(firstVersion, all)
		}
	}
	check(t, st.Close())
	if size := testenv.DiskBytes(u.store()); size > budget {
		t.Errorf("the store takes %d bytes", size)
	}

	for label, values := range map[string][]int64{"version=~.*": all, "version=0": firstVersion} {
		want := ledger{}
		for i, v := range values {
			want.add(paths[i], v)
		}
		top, warnings := askPartly[topAnswer](u, "top", "--limit", "0", "--label", label)
		if want.check(t, top); !strings.Contains(warnings, "from 2020-01-01 00:00:00 to") || !strings.Contains(warnings, "rests on their summaries") || strings.Contains(warnings, "lacks") {
			t.Errorf("%s: %s", label, warnings)
		}
	}
	found, _ := askPartly[[]changeAnswer](u, "changes")
	if len(found) != 1 || found[0].Function != slower || found[0].At.Sub(newYear.Add(slowerFrom*day)).Abs() > day {
		t.Errorf("%s got slower on day %d: %+v", slower, slowerFrom, found)
	}
	type cause struct {
		Name        string
		Responsible bool
	}
	diff, _ := askPartly[struct{ Functions []cause }](u, "diff", "--label", "version=11", "--base-label", "version=0")
	if diff.Functions[0] != (cause{slower, true}) || diff.Functions[1].Responsible {
		t.Errorf("want %s as the one cause: %+v", slower, diff)
	}
}

// writeTwoPods writes two sessions that do constant work for 1,000 minutes. The first also logs four
// times the budget, and so loses its start.
func writeTwoPods(u user, names [2]string, summaries bool) {
	const budget = 2 << 20
	var stores [2]*store.Store // as two processes have
	var pods [2]*store.Session
	for i, name := range names {
		var err error
		stores[i], err = store.Open(u.store(), &store.Options{MaxBytes: budget})
		check(u.T, errors.Join(err, stores[i].SetSummaries(summaries)))
		pods[i], err = stores[i].StartSession(store.SessionOptions{Name: name, Imported: true, Endless: true, Labels: map[string]string{"pod": fmt.Sprint(i)}})
		check(u.T, err)
	}
	for minute := range 1000 {
		at := newYear.Add(time.Duration(minute) * time.Minute)
		for i, pod := range pods {
			stack := store.NewStack(store.NewFrame("main.main"), store.NewFrame(fmt.Sprint("main.work", i)))
			_, cpuErr := pod.WriteProfile(cpuProfileAt(at, time.Minute, store.Sample{Stack: stack, Values: []int64{int64(30 * time.Second)}}))
			_, heapErr := pod.WriteProfile(&store.Profile{
				Kind: store.Heap, Time: at, Types: []store.ValueType{{Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot}},
				Samples: []store.Sample{{Stack: stack, Values: []int64{1 << 30}}},
			})
			check(u.T, errors.Join(cpuErr, heapErr))
		}
		if minute%25 == 0 {
			_, err := pods[0].Append(make([]byte, budget/10))
			check(u.T, err)
		}
	}
	check(u.T, errors.Join(stores[0].Close(), stores[1].Close()))
}

func TestEvictingOneOfTwoPodsIsNoChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		names     [2]string
		summaries bool
	}{{[2]string{"api", "api"}, true}, {[2]string{"api", "api"}, false}, {[2]string{"chatty", "quiet"}, true}, {[2]string{"chatty", "quiet"}, false}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			u := newUser(t)
			writeTwoPods(u, c.names, c.summaries)
			// A focus cannot use summaries, and so meets the gap either way.
			for _, focus := range [][]string{nil, {"--focus", "main"}} {
				if found, _ := askPartly[[]changeAnswer](u, append(focus, "changes")...); len(found) > 0 {
					t.Errorf("changes %v found %+v", focus, found)
				}
				for _, split := range []string{"2020-01-01T04:07:00Z", "2020-01-01T16:00:00Z"} {
					out, err := u.command("profstore", append(focus, "diff", "--since", split, "--base-until", split, "--fail-over", "5")...).CombinedOutput()
					refused := strings.Contains(string(out), "would pass for a change: choose") || strings.Contains(string(out), "the base: no")
					if mayRefuse := (!c.summaries || focus != nil) && strings.Contains(split, "T04"); err != nil && (!refused || !mayRefuse) || strings.Contains(string(out), "changed beyond noise. A cause") {
						t.Errorf("diff %v at %s ended with %v:\n%s", focus, split, err, out)
					}
				}
			}
			cpu, warnings := askPartly[topAnswer](u, "top")
			heap, heapWarnings := askPartly[topAnswer](u, "top", "--kind", "heap")
			if c.summaries && (cpu.Total != int64(1000*time.Minute) || heap.Total != 2<<30 || !strings.Contains(warnings, "rests on their summaries")) {
				t.Errorf("got %d of CPU time and %d of heap, with %s", cpu.Total, heap.Total, warnings)
			}
			if lacks := strings.Contains(warnings, "this lacks profiles") && strings.Contains(heapWarnings, "this lacks profiles"); lacks == c.summaries {
				t.Errorf("top warned of %q and %q", warnings, heapWarnings)
			}
		})
	}
}

func flood(tb testing.TB, dir, name string) {
	st, err := store.Open(dir, nil)
	if err == nil {
		storetest.Flood(tb, st, name)
		err = st.Close()
	}
	if err != nil {
		tb.Fatal(err)
	}
}

func TestQuietServiceKeepsItsHistoryAndItsPanic(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("config", "--max-size", "2MiB")
	if err := u.command("doomed", u.store(), "main").Run(); err == nil {
		t.Fatal("it did not crash")
	}
	crashed := ask[[]sessionAnswer](u, "sessions")[0]
	before, _ := u.run("postmortem")
	flood(t, u.store(), "neighbour")
	if after, warnings := u.run("postmortem"); after != before || warnings != "" {
		t.Errorf("the postmortem was\n%s\nand is\n%s%s", before, after, warnings)
	}

	// A later crash of its own takes the first one's records, and leaves its panic.
	if err := u.command("doomed", u.store(), "main").Run(); err == nil {
		t.Fatal("it did not crash again")
	}
	flood(t, u.store(), crashed.Name)
	after, warnings := u.run("postmortem", "--session", "1")
	if !strings.Contains(after, "panic: ") || !strings.Contains(after, "are gone") || !strings.Contains(warnings, "session 1 is gone: it was evicted") {
		t.Errorf("got\n%s%s", after, warnings)
	}
}
