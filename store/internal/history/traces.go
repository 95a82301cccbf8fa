package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// Bounds on the kept traces.
const (
	maxKeptTraces  = 256
	tracesPerRoute = 3
	// traceShare is the part of the quota that they may take. One takes at most half of that.
	traceShare = 4
)

// A contender is an interval whose trace is kept, or could be.
type contender struct {
	summary.Entry
	unwritten *summary.KeptTrace // nil if it is kept; its Traces have no Data
}

// keepingTraces returns the task of keeping the traces of each route's slowest intervals before their
// chunks go, and of deleting those that have lost their place.
func (s *step) keepingTraces() task {
	all := s.newContenders()
	for _, e := range s.set.Traces {
		if !s.isDoomedTrace(&e) {
			all = append(all, contender{Entry: e})
		}
	}
	chosen := s.choose(all)
	losers := slices.DeleteFunc(slices.Clone(s.set.Traces), func(e summary.Entry) bool {
		return slices.ContainsFunc(chosen, func(c contender) bool { return c.ID == e.ID })
	})
	if chosen = slices.DeleteFunc(chosen, func(c contender) bool { return c.unwritten == nil }); len(chosen)+len(losers) == 0 {
		return nil
	}
	return func(ctx context.Context) error {
		for _, e := range losers {
			s.set.RemoveTrace(e.ID)
			s.changed = true
		}
		for _, c := range chosen {
			if err := s.draftTrace(ctx, &c); err != nil || s.isFull() {
				return err
			}
		}
		return nil
	}
}

func (s *step) isDoomedTrace(e *summary.Entry) bool {
	switch {
	case e.Sessions.Meets(s.cat.State.Pruned), s.isHopelessTrace(e):
		return true
	case e.Sessions.Meets(s.cat.State.Pinned):
		return false
	}
	return s.hasExpired(e.Written.Max) || s.isBefore(e.Lifetime.Max)
}

// isHopelessTrace reports whether a kept trace is damaged, and either can be made again or is to be given up.
func (s *step) isHopelessTrace(e *summary.Entry) bool {
	return e.ID != "" && (s.DropDamaged || s.CheckAll && !e.Chunks.Meets(s.cat.State.Retired)) && errors.Is(s.set.CheckTrace(e.ID), model.ErrDamaged)
}

// choose returns the contenders that fit. Each route's slowest comes before any second slowest, and
// services take turns.
func (s *step) choose(all []contender) (chosen []contender) {
	type placed struct {
		contender
		inRoute, inService int
	}
	length := func(c *contender) int64 { return c.Lifetime.Max - c.Lifetime.Min }
	slices.SortStableFunc(all, func(a, b contender) int {
		return cmp.Or(cmp.Compare(length(&b), length(&a)), cmp.Compare(a.Lifetime.Min, b.Lifetime.Min), cmp.Compare(a.Name, b.Name))
	})
	var order []placed
	routes, services := map[string]int{}, map[string][tracesPerRoute]int{}
	for _, c := range all {
		if n, before := routes[c.Name], services[c.Service()]; n < tracesPerRoute {
			order = append(order, placed{c, n, before[n]})
			before[n]++
			routes[c.Name], services[c.Service()] = n+1, before
		}
	}
	slices.SortStableFunc(order, func(a, b placed) int { return cmp.Or(a.inRoute-b.inRoute, a.inService-b.inService) })
	room := s.traceQuota
	for _, p := range order {
		if size := onDisk(p.Bytes); size <= room && len(chosen) < maxKeptTraces {
			chosen, room = append(chosen, p.contender), room-size
		}
	}
	return chosen
}

// newContenders returns those of the summaries' slowest intervals whose trace is soon to be evicted.
func (s *step) newContenders() (all []contender) {
	if s.Summarise == NothingNew || s.set.Off {
		return nil
	}
	for _, parts := range s.cat.Sessions {
		atRisk := index.NoTime()
		for _, p := range parts {
			for i := 0; i < len(p.Traces) && s.atRisk[p.Chunk.Number]; i++ {
				atRisk = atRisk.Union(p.Traces[i].Times)
			}
		}
		for _, p := range s.set.Sessions[parts.ID()] {
			if atRisk.Empty() || !p.Times.Overlaps(atRisk) {
				continue
			}
			for _, m := range summary.NewWorkspace().KeptMarkers(p).Slowest {
				if c, ok := s.contenderOf(parts, p.Header.Name, &m); ok && c.Lifetime.Overlaps(atRisk) && !s.isDoomedTrace(&c.Entry) {
					all = append(all, c)
				}
			}
		}
	}
	return all
}

// contenderOf reports false for an interval whose trace is kept already, or does not reach back to its start.
func (s *step) contenderOf(parts catalog.Parts, service string, m *model.Marker) (contender, bool) {
	k := &summary.KeptTrace{Route: summary.RouteOf(service, m), Session: m.Session, Times: index.Range{Min: m.Start.UnixNano(), Max: m.End.UnixNano()}}
	if slices.ContainsFunc(s.set.Traces, func(e summary.Entry) bool {
		return e.Name == k.Route && e.Lifetime == k.Times && e.Sessions.Has(uint64(k.Session))
	}) {
		return contender{}, false
	}
	const overhead = 64 // of the file, and of each trace in it
	size, covered := int64(2*overhead+len(k.Route)), index.NoTime()
	for _, p := range parts {
		for _, t := range p.Traces {
			if t.Times.Overlaps(k.Times) && size+int64(t.Bytes)+overhead <= s.traceQuota/2 {
				k.Traces = append(k.Traces, model.Trace{Origin: model.Origin{Session: k.Session, Index: record.IndexOf(p.Chunk.Number, t.Offset)}})
				size, covered, k.Written = size+int64(t.Bytes)+overhead, covered.Union(t.Times), max(k.Written, p.Chunk.Written.UnixNano())
			}
		}
	}
	return contender{k.Entry(size), k}, !covered.Empty() && covered.Min <= k.Times.Min
}

func (s *step) draftTrace(ctx context.Context, c *contender) error {
	k := *c.unwritten
	k.Traces = nil
	q := model.Query{Sessions: []model.SessionID{k.Session}, Since: time.Unix(0, k.Times.Min), Until: time.Unix(0, k.Times.Max+1)}
	err := query.Traces(ctx, s.cat, q, func(t model.Trace) bool {
		if slices.ContainsFunc(c.unwritten.Traces, func(wanted model.Trace) bool { return wanted.Index == t.Index }) {
			k.Traces = append(k.Traces, t)
		}
		return len(k.Traces) < len(c.unwritten.Traces)
	})
	if err != nil && !errors.Is(err, model.ErrPartial) {
		return err
	}
	// One that came out larger than it was chosen as could lose its place at once, and be made for ever.
	if d := s.Source.Summaries.NewTraceDraft(&k); len(k.Traces) > 0 && d.Bytes <= c.Bytes {
		s.drafts, s.changed = append(s.drafts, d), true
	}
	return nil
}
