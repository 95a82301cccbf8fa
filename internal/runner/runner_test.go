package runner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/profstore/profstore/internal/ending"
)

// A machine is the files that usage reads, with one process in a cgroup of 1,000 pages.
type machine struct{ pages, groupKills, machineKills int }

func (m machine) files() fstest.MapFS {
	files := fstest.MapFS{}
	for path, text := range map[string]string{
		"proc/7/stat":                   "7 (a) b) S" + strings.Repeat(" 1", 20) + fmt.Sprintf(" %d 0 0 0", m.pages),
		"proc/vmstat":                   fmt.Sprintf("pgfault 9\noom_kill %d\n", m.machineKills),
		"proc/self/cgroup":              "0::/a\n",
		"sys/fs/cgroup/a/memory.max":    fmt.Sprint(1000 * pageBytes),
		"sys/fs/cgroup/a/memory.events": fmt.Sprintf("oom 5\noom_kill %d\n", m.groupKills),
	} {
		files[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

func TestAnOOMKillIsKnownOrOnlyLikely(t *testing.T) {
	for name, c := range map[string]struct {
		readings []machine // the last is after the death
		want     ending.OOM
	}{
		"counted in its cgroup":     {[]machine{{10, 3, 3}, {10, 3, 3}, {0, 4, 4}}, ending.OOMKnown},
		"counted before it is dead": {[]machine{{10, 3, 3}, {10, 4, 4}, {0, 4, 4}}, ending.OOMKnown},
		"counted on the machine":    {[]machine{{10, 3, 3}, {10, 3, 3}, {0, 3, 4}}, ending.OOMLikely},
		"near its limit":            {[]machine{{10, 3, 3}, {950, 3, 3}, {0, 3, 3}}, ending.OOMLikely},
		"far from its limit":        {[]machine{{950, 3, 3}, {500, 3, 3}, {0, 3, 3}}, ""},
		"another's, a while before": {[]machine{{10, 3, 3}, {10, 4, 4}, {10, 4, 4}, {0, 4, 4}}, ""},
	} {
		u := &usage{root: c.readings[0].files()}
		u.readOOMKills()
		u.watch(7)
		for _, m := range c.readings {
			u.root = m.files()
			u.read()
		}
		if got := u.oom(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyARealShortfallIsMadeUpFor(t *testing.T) {
	type stretch struct{ user, sampled, want time.Duration } // in milliseconds; the last one ends the run
	for name, stretches := range map[string][]stretch{
		"chance":                 {{2000, 1900, 0}, {2000, 2050, 0}, {60, 20, 0}},
		"short programs":         {{1000, 100, 0}, {1000, 100, 1800}, {500, 0, 500}},
		"samples that ran ahead": {{2000, 2400, 0}, {2000, 1600, 0}, {0, 0, 0}},
	} {
		s, user := shortfall{period: 10 * time.Millisecond}, time.Duration(0)
		for i, next := range stretches {
			user, s.accounted = user+next.user*time.Millisecond, s.accounted+next.sampled*time.Millisecond
			if got := s.take(user, i == len(stretches)-1); got != next.want*time.Millisecond {
				t.Errorf("%s: stretch %d lacks %v, want %d ms", name, i, got, next.want)
			}
		}
	}
}

func TestAFloodOfLinesKeepsTheLastAndCountsTheRest(t *testing.T) {
	var log stderrLog
	for i := range 1000 {
		fmt.Fprintf(&log, "line %d\r\n\n", i)
	}
	taken := log.takeMarkers(linesPerFlush, time.Now())
	if len(taken) != linesPerFlush || taken[0].Attrs[0].Value.String() != "line 990" || taken[0].Attrs[1].Value.Int64() != 990 {
		t.Errorf("got %+v", taken)
	}
	fmt.Fprint(&log, strings.Repeat("x", 5000))
	if last := log.end(); len(last) != keptLines || last[keptLines-2] != "line 999" || len(last[keptLines-1]) != maxLineBytes {
		t.Errorf("got %q", last)
	}
}

func FuzzStderr(f *testing.F) {
	f.Add("a\r\nfatal error: x\n\ngoroutine 1 [running]:\nmain.main()", 5)
	f.Fuzz(func(t *testing.T, text string, cut int) {
		var whole, pieces stderrLog
		cut = min(max(cut, 0), len(text))
		fmt.Fprint(&whole, text)
		fmt.Fprint(&pieces, text[:cut])
		fmt.Fprint(&pieces, text[cut:])
		if got, want := pieces.end(), whole.end(); !slices.Equal(got, want) {
			t.Errorf("cut at %d it gives %q, and whole %q", cut, got, want)
		}
	})
}
