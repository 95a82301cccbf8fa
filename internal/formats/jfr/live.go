package jfr

import (
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// Live is the kind of the sampled objects that were still reachable when async-profiler wrote a
// chunk. They are no part of the heap's kind, since they have no type in common with allocations.
const Live store.Kind = "live"

// A liveSet is the live objects of one chunk.
type liveSet struct {
	at      time.Time
	objects []store.Sample
	paths   []formats.Path
}

func (c *chunk) addLive(path formats.Path, labels []store.Label, bytes int64) {
	if c.live == nil {
		c.live = &liveSet{at: c.start}
		c.liveSets = append(c.liveSets, c.live)
	}
	c.live.objects = append(c.live.objects, store.Sample{Values: []int64{bytes, 1}, Labels: labels})
	c.live.paths = append(c.live.paths, path)
}

func (s *liveSet) profile(stacks formats.Stacks) *store.Profile {
	for i, path := range s.paths {
		s.objects[i].Stack = stacks.Of(path)
	}
	return &store.Profile{Kind: Live, Time: s.at, Samples: s.objects, Types: []store.ValueType{
		{Name: "live_bytes", Unit: "bytes", Mode: store.Snapshot}, {Name: "live", Unit: "count", Mode: store.Snapshot},
	}}
}
