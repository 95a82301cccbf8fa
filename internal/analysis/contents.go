package analysis

import (
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/store"
)

// Contents sums up some sessions, so that a user can tell what to ask for.
type Contents struct {
	Sessions int       `json:"sessions"`
	Live     int       `json:"live"`
	Crashed  int       `json:"crashed"`
	Gone     int       `json:"gone,omitempty"` // of which only summaries are left; the other counts leave them out
	Start    time.Time `json:"start,omitzero"`
	End      time.Time `json:"end,omitzero"`

	Names        []string            `json:"names"`
	Kinds        []store.Kind        `json:"kinds"`
	Types        []KindType          `json:"types"`
	Labels       map[string][]string `json:"labels"`
	SampleLabels []string            `json:"sample_labels"`
	MarkerTypes  []string            `json:"marker_types"`
}

// A KindType is a value type that a kind has.
type KindType struct {
	Kind store.Kind `json:"kind"`
	Type string     `json:"type"`
	Unit string     `json:"unit"`
	Mode string     `json:"mode"`
}

// NewContents sums up sessions.
func NewContents(sessions []store.SessionInfo) Contents {
	c := Contents{
		Names: []string{}, Kinds: []store.Kind{}, Types: []KindType{},
		Labels: map[string][]string{}, SampleLabels: []string{}, MarkerTypes: []string{},
	}
	types := map[store.Kind][]store.ValueType{}
	for i, s := range sessions {
		c.count(&s)
		if i == 0 || s.Start.Before(c.Start) {
			c.Start = s.Start
		}
		if s.End.After(c.End) {
			c.End = s.End
		}
		c.Names, c.SampleLabels = append(c.Names, s.Name), append(c.SampleLabels, s.SampleLabels...)
		c.MarkerTypes = append(c.MarkerTypes, s.MarkerTypes...)
		for key, value := range s.Labels {
			c.Labels[key] = append(c.Labels[key], value)
		}
		for kind, own := range s.Types {
			for _, t := range own {
				if !slices.Contains(types[kind], t) {
					types[kind] = append(types[kind], t)
				}
			}
		}
	}
	c.Names, c.SampleLabels, c.MarkerTypes = distinct(c.Names), distinct(c.SampleLabels), distinct(c.MarkerTypes)
	for key, values := range c.Labels {
		c.Labels[key] = distinct(values)
	}
	for _, kind := range slices.Sorted(maps.Keys(types)) {
		c.Kinds = append(c.Kinds, kind)
		for _, t := range types[kind] {
			c.Types = append(c.Types, KindType{Kind: kind, Type: t.Name, Unit: t.Unit, Mode: t.Mode.String()})
		}
	}
	return c
}

func (c *Contents) count(s *store.SessionInfo) {
	if s.Gone != nil {
		c.Gone += len(IDsOf(s))
		return
	}
	switch c.Sessions++; s.Status {
	case store.Live:
		c.Live++
	case store.Crashed:
		c.Crashed++
	case store.Closed:
	}
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

// A Session is a session as JSON shows it.
type Session struct {
	ID        store.SessionID   `json:"id"`
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels"`
	Status    store.Status      `json:"status"`
	Start     time.Time         `json:"start"`
	End       time.Time         `json:"end"`
	Imported  bool              `json:"imported"`
	Pinned    bool              `json:"pinned"`
	Truncated bool              `json:"truncated"`
	Profiles  uint64            `json:"profiles"`
	Samples   uint64            `json:"samples"`
	Markers   uint64            `json:"markers"`
	Counters  uint64            `json:"counters"`
	RawBlocks uint64            `json:"raw_blocks"`
	Dropped   uint64            `json:"dropped,omitempty"`
	Gone      *Departure        `json:"gone,omitempty"`
	Members   []store.SessionID `json:"members,omitempty"` // if it stands for several

	Exit   *store.Exit   `json:"exit,omitempty"`
	Ending *store.Ending `json:"ending,omitempty"` // NewSession leaves it out
}

// NewSession returns the JSON form of s.
func NewSession(s store.SessionInfo) Session {
	return Session{
		ID: s.ID, Name: s.Name, Labels: s.Labels, Status: s.Status, Start: s.Start, End: s.End,
		Imported: s.Imported, Pinned: s.Pinned, Truncated: s.Truncated, Exit: s.Exit,
		Profiles: s.Profiles, Samples: s.Samples, Markers: s.Markers, Counters: s.Counters, RawBlocks: s.RawBlocks, Dropped: s.Dropped,
		Gone: (*Departure)(s.Gone), Members: s.Members,
	}
}
