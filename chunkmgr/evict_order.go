package chunkmgr

import (
	"cmp"
	"slices"
	"time"
)

// Tags that have less than this part of the budget, or have been idle for this long, have one share
// between them. Otherwise thousands of them would leave a busy one next to nothing.
const (
	smallTagDivisor = 64
	idleTagAge      = 7 * 24 * time.Hour
)

// A share is the chunks that compete for the budget as one.
type share struct {
	claim int64
	queue []Info // those that may be evicted, written longest ago first
}

// shares divides the groups among their tags, if the options ask for that.
func (m *Manager) shares(l *Listing, groups map[Number]group) []*share {
	claims, active := map[Tag]int64{}, map[Tag]bool{}
	for _, g := range groups {
		claims[g[0].Tag] += g.claim()
		active[g[0].Tag] = active[g[0].Tag] || g[0].State == Live || time.Since(g[0].Written) < idleTagAge
	}
	common := &share{}
	all, own := []*share{common}, map[Tag]*share{}
	for _, c := range l.oldestFirst() {
		if groups[c.Number] == nil {
			continue
		}
		if own[c.Tag] == nil && m.opts.ShareByTag && active[c.Tag] && claims[c.Tag] >= l.MaxBytes/smallTagDivisor {
			own[c.Tag] = &share{}
			all = append(all, own[c.Tag])
		}
		s := cmp.Or(own[c.Tag], common)
		if s.claim += groups[c.Number].claim(); c.State != Live {
			s.queue = append(s.queue, c)
		}
	}
	return all
}

// evictionOrder returns the first chunk of each group that is not live. Each is the oldest of the
// share that then has the most, except that the protected ones come last.
func (m *Manager) evictionOrder(l *Listing, groups map[Number]group) (order []Info) {
	shares, ranks := m.shares(l, groups), l.protections(groups)
	for _, s := range shares {
		slices.SortStableFunc(s.queue, func(a, b Info) int { return cmp.Compare(ranks[a.Number], ranks[b.Number]) })
	}
	for {
		if shares = slices.DeleteFunc(shares, func(s *share) bool { return len(s.queue) == 0 }); len(shares) == 0 {
			return order
		}
		s := slices.MinFunc(shares, func(a, b *share) int {
			return cmp.Or(cmp.Compare(ranks[a.queue[0].Number], ranks[b.queue[0].Number]), cmp.Compare(b.claim, a.claim))
		})
		order, s.claim, s.queue = append(order, s.queue[0]), s.claim-groups[s.queue[0].Number].claim(), s.queue[1:]
	}
}

// A protection delays the eviction of a chunk until all with a lower one are gone.
type protection uint8

const (
	latestCrash         protection = iota + 1
	latestReportedCrash            // a program that exits without closing looks crashed too, but attaches nothing
)

func (l *Listing) protections(groups map[Number]group) map[Number]protection {
	ranks := map[Number]protection{}
	var latest, reported uint64
	for _, c := range l.oldestFirst() {
		if c.State == Crashed && c.Published.Blocks > 0 {
			if latest = c.header.writer; len(groups[c.Number]) > 1 {
				reported = latest
			}
		}
	}
	for _, c := range l.Chunks {
		switch {
		case c.State != Crashed:
		case c.header.writer == reported:
			ranks[c.Number] = latestReportedCrash
		case c.header.writer == latest:
			ranks[c.Number] = latestCrash
		}
	}
	return ranks
}

// AtRisk returns the chunks that may be evicted if the store grows by so many bytes, whoever
// writes them. kept stands in for Options.Keep.
func (m *Manager) AtRisk(l *Listing, growth int64, kept func(Number) bool) map[Number]bool {
	excess, atRisk := l.excess()+growth, map[Number]bool{}
	if excess <= 0 {
		return atRisk
	}
	groups := m.groupsIn(l)
	ranks := l.protections(groups)
	mark := func(queue []Info, bytes int64) {
		for _, c := range queue {
			if bytes <= 0 {
				return
			}
			// One that is kept or protected frees nothing, and is the first to go once that ends.
			if atRisk[c.Number] = true; ranks[c.Number] == 0 && !kept(c.Number) {
				bytes -= groups[c.Number].claim()
			}
		}
	}
	mark(m.evictionOrder(l, groups), excess)
	// A share that does all the writing may become the largest, and then pays for all of it.
	shares := m.shares(l, groups)
	largest := slices.MaxFunc(shares, func(a, b *share) int { return cmp.Compare(a.claim, b.claim) })
	for _, s := range shares {
		mark(s.queue, min(excess, s.claim+max(growth, excess)-largest.claim))
	}
	return atRisk
}

// oldestFirst returns the chunks, written longest ago first.
func (l *Listing) oldestFirst() []Info {
	written := l.steadyWriteTimes()
	return slices.SortedStableFunc(slices.Values(l.Chunks), func(a, b Info) int { return written[a.Number].Compare(written[b.Number]) })
}

// steadyWriteTimes returns when each chunk was written, by a clock that never steps back.
// By the wall clock, what follows such a step would look oldest, and be evicted first.
// Numbers rise, so a chunk that was created well before the last reveals a step.
func (l *Listing) steadyWriteTimes() map[Number]time.Time {
	const race = time.Second // between two creators
	times := make(map[Number]time.Time, len(l.Chunks))
	var lastCreated, latest time.Time
	var shift time.Duration
	for _, c := range l.Chunks {
		if c.Damage != nil { // its header may not say when it was created
			times[c.Number] = c.Written.Add(shift)
			continue
		}
		if lastCreated.Sub(c.Created) > race {
			shift = latest.Sub(c.Created)
		}
		lastCreated, times[c.Number] = c.Created, c.Written.Add(shift)
		if c.Created.Sub(c.Written) > race { // the step came while it was live
			times[c.Number] = c.Created.Add(shift)
		}
		if times[c.Number].After(latest) {
			latest = times[c.Number]
		}
	}
	return times
}
