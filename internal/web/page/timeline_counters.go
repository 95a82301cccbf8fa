package page

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A counterKey is one counter of one session.
type counterKey struct {
	session store.SessionID
	store.Counter
}

// A level is what a counter did in one step.
type level struct {
	least, greatest float64
	last            float64
	lastAt          time.Time
}

// counterLevels has the levels of each counter by step. Step -1 has all that came before the axis.
type counterLevels map[counterKey]map[int]level

func (all counterLevels) add(key counterKey, step int, l level) {
	if math.IsNaN(l.last) || math.IsInf(l.last, 0) {
		return
	}
	if all[key] == nil {
		all[key] = map[int]level{}
	}
	if known, has := all[key][step]; has {
		if l.least, l.greatest = min(l.least, known.least), max(l.greatest, known.greatest); l.lastAt.Before(known.lastAt) {
			l.last, l.lastAt = known.last, known.lastAt
		}
	}
	all[key][step] = l
}

// counters returns a track for each. Where sessions of one name overlap, it has the range of them all.
func (t *timeline) counters() (memory, others []Track) {
	all, q := counterLevels{}, t.events()
	q.Thread = "" // counters are of none
	t.warnOfBasis(store.OfCounters)
	t.readCounters(q, all, t.index)
	if !q.Since.IsZero() { // a counter is written only when it changes
		q.Sessions, q.Since, q.Until = slices.Sorted(maps.Keys(t.sessions)), time.Time{}, q.Since
		q.Summaries = store.Summaries{Use: store.WhereFaster}
		t.readCounters(q, all, func(time.Time) int { return -1 })
	}

	type trackKey struct {
		name string // of the sessions
		store.Counter
	}
	ranges, names := map[trackKey]map[int]level{}, map[string]bool{}
	for key, levels := range all {
		if s := t.sessions[key.session]; s != nil {
			into := trackKey{s.Name, key.Counter}
			if names[s.Name] = true; ranges[into] == nil {
				ranges[into] = map[int]level{}
			}
			hold(levels, t.index(s.End), ranges[into])
		}
	}
	keys := slices.SortedFunc(maps.Keys(ranges), func(a, b trackKey) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.Name, b.Name), cmp.Compare(a.PID, b.PID), cmp.Compare(a.Unit, b.Unit))
	})
	if len(keys) > mostCounters {
		t.src.Warnf("only %d of %s are drawn; select fewer sessions for the others", mostCounters, term.Count(len(keys), "counter"))
	}
	for _, key := range keys[:min(len(keys), mostCounters)] {
		title := key.Name
		if key.PID != 0 {
			title += fmt.Sprint(" of process ", key.PID)
		}
		if len(names) > 1 {
			title += " in " + key.name
		}
		if track := t.counterTrack(title, key.Unit, ranges[key]); key.Unit == "bytes" {
			memory = append(memory, track)
		} else {
			others = append(others, track)
		}
	}
	return memory, others
}

func (t *timeline) readCounters(q store.Query, into counterLevels, stepOf func(time.Time) int) {
	analysis.Each(&t.read, t.src.View.CounterStats(t.ctx, q), analysis.Always(func(s store.CounterStats) {
		for i := stepOf(s.Start); i <= stepOf(s.End); i++ {
			into.add(counterKey{s.Session, s.Counter}, i, level{s.Min, s.Max, s.Last, s.End})
		}
	}))
	analysis.Each(&t.read, t.src.View.Counters(t.ctx, q), analysis.Always(func(v store.CounterValue) {
		into.add(counterKey{v.Session, *v.Counter}, stepOf(v.Time), level{v.Value, v.Value, v.Value, v.Time})
	}))
}

// hold widens some ranges by a counter's levels, of which each holds until the next, or until its session's last step.
func hold(levels map[int]level, lastStep int, ranges map[int]level) {
	var held level
	for i := slices.Min(slices.Collect(maps.Keys(levels))); i <= lastStep; i++ {
		l, changed := levels[i]
		if !changed {
			l = held
		}
		held = level{least: l.last, greatest: l.last, last: l.last}
		if known, has := ranges[i]; has {
			l.least, l.greatest = min(l.least, known.least), max(l.greatest, known.greatest)
		}
		if i >= 0 {
			ranges[i] = l
		}
	}
}

func (t *timeline) counterTrack(title, unit string, ranges map[int]level) Track {
	word := func(l level) string {
		if least, greatest := wordLevel(l.least, unit), wordLevel(l.greatest, unit); least != greatest {
			return least + " to " + greatest
		}
		return wordLevel(l.least, unit)
	}
	whole := level{least: math.Inf(1), greatest: math.Inf(-1)}
	for _, l := range ranges {
		whole.least, whole.greatest = min(whole.least, l.least), max(whole.greatest, l.greatest)
	}
	floor := min(whole.least, 0) // so that a flat line looks flat
	track := Track{Title: title, Note: word(whole), Texts: slices.Repeat([]string{notRecorded}, t.steps)}
	least, greatest := make([]float64, t.steps), make([]float64, t.steps)
	for i, l := range ranges {
		least[i], greatest[i], track.Texts[i] = l.least-floor, l.greatest-floor, word(l)
	}
	track.addLayer("faint level", greatest, whole.greatest-floor)
	track.addLayer("plain level", least, whole.greatest-floor)
	return track
}
