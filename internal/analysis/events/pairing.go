package events

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Pairing matches the halves of intervals, given markers in the order of writing.
type Pairing struct {
	open map[track][]store.Marker
}

// A track is a set of intervals that nest: an end belongs to the track's latest start.
type track struct {
	session store.SessionID
	thread  store.Thread // by value, since a follower gets a new pointer each time that it looks
	name    string
}

// Add takes the next marker. An end gets the Start of its other half, which Add returns, if
// it has been seen.
func (p *Pairing) Add(m *store.Marker) (start store.Marker, paired bool) {
	if p.open == nil {
		p.open = map[track][]store.Marker{}
	}
	key := track{session: m.Session, name: m.Name}
	if m.Thread != nil {
		key.thread = *m.Thread
	}
	if m.Phase == markers.Start {
		p.open[key] = append(p.open[key], *m)
	}
	if m.Phase != markers.End {
		return start, false
	}
	for i, start := range slices.Backward(p.open[key]) {
		if m.Start.IsZero() || m.Start.Equal(start.Start) {
			if p.open[key] = slices.Delete(p.open[key], i, i+1); len(p.open[key]) == 0 {
				delete(p.open, key)
			}
			m.Start = start.Start
			return start, true
		}
	}
	return start, false
}

// Unfinished returns the starts that have had no end, oldest first.
func (p *Pairing) Unfinished() []store.Marker {
	all := slices.Concat(slices.Collect(maps.Values(p.open))...)
	slices.SortFunc(all, func(a, b store.Marker) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Index, b.Index)) })
	return all
}
