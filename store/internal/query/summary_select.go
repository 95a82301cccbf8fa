package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/pathsum"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// UsesSummaries reports whether the answer to q may rest on summaries.
func UsesSummaries(q *model.Query) bool {
	return q.Summaries.Use != model.NoSummaries && q.Thread == "" && q.After == 0 && q.InChunkOf == 0
}

// A candidate is all that the store has of one session. One of the two may be empty.
type candidate struct {
	id      model.SessionID
	detail  catalog.Parts
	summary []*summary.Part
}

// candidates returns the sessions that are not pruned, by ID.
func (sel *selection) candidates() []candidate {
	all := make([]candidate, 0, len(sel.Sessions))
	var left map[model.SessionID][]*summary.Part
	if sel.summaries != nil {
		left = maps.Clone(sel.summaries.Sessions)
	}
	for _, parts := range sel.Sessions {
		all = append(all, candidate{parts.ID(), parts, left[parts.ID()]})
		delete(left, parts.ID())
	}
	for id, parts := range left {
		if !sel.State.Pruned.Has(uint64(id)) {
			all = append(all, candidate{id: id, summary: parts})
		}
	}
	if len(left) > 0 {
		slices.SortFunc(all, func(a, b candidate) int { return cmp.Compare(a.id, b.id) })
	}
	return all
}

// considerSummarised is consider for a session that has a summary.
func (sel *selection) considerSummarised(c candidate) *selected {
	q, first := &sel.query, c.summary[0]
	if q.Name != "" && first.Header.Name != q.Name {
		return nil
	}
	s := &selected{Session: sel.describeSummarised(c), summary: c.summary}
	lifetime := index.Range{Min: s.Start.UnixNano(), Max: s.End.UnixNano()}
	if q.Status != 0 && s.Status != q.Status || !sel.reaches(lifetime, s.Status, s.Imported) {
		return nil
	}
	return sel.admit(s)
}

func (sel *selection) describeSummarised(c candidate) *catalog.Session {
	first, last := c.summary[0], c.summary[len(c.summary)-1]
	s := &catalog.Session{Header: first.Header, SessionInfo: model.SessionInfo{
		ID: c.id, Name: first.Header.Name, Labels: maps.Clone(first.Header.Labels), Status: last.Status,
		Created: clock.Time(first.Header.Start), Imported: first.Header.Imported, Pinned: sel.State.Pinned.Has(uint64(c.id)),
		Truncated: true, EvictedRecords: last.End(), Last: last.Through, Merged: int(first.Members.Len()),
	}}
	var exit *model.Exit
	if last.Outcome != nil {
		exit = last.Outcome.Exit
	}
	lifetime, counts := index.NoTime(), index.Counts{}
	if len(c.detail) > 0 {
		s = sel.Describe(c.detail)
		lifetime, counts = index.Range{Min: s.Start.UnixNano(), Max: s.End.UnixNano()}, c.detail.Counts()
		if last.Through > s.Last && sel.isGone(last.Through.Chunk()) { // its end went before its middle
			s.Status, s.Exit = last.Status, exit
		}
	} else {
		s.Gone = new(sel.summaries.Departure(last.Through.Chunk()))
		s.Gone.Summary, s.Exit = c.id, exit
	}
	if s.Status == model.Live && (len(c.detail) == 0 || c.detail.Last().Chunk.State != chunkmgr.Live) {
		s.Status = model.Closed // nothing says how it ended
	}
	for _, p := range c.summary {
		lifetime = lifetime.Union(p.Lifetime)
		counts = addEvicted(counts, p, c.detail)
	}
	s.Start, s.End = clock.Time(lifetime.Min), clock.Time(lifetime.Max)
	s.Profiles, s.Samples, s.Markers, s.Counters, s.RawBlocks = counts.Profiles, counts.Samples, counts.Markers, counts.Counters, counts.Raw
	return s
}

// addEvicted adds to counts the records of a summary that no chunk has.
func addEvicted(counts index.Counts, p *summary.Part, detail catalog.Parts) index.Counts {
	var left index.Counts
	for _, d := range detail {
		if p.After < record.IndexOf(d.Chunk.Number, d.Last) && record.IndexOf(d.Chunk.Number, 0) < p.Through {
			left.Add(d.Counts)
		}
	}
	more := func(all, left uint64) uint64 { return all - min(all, left) }
	counts.Add(index.Counts{
		Profiles: more(p.Counts.Profiles, left.Profiles), Samples: more(p.Counts.Samples, left.Samples), Markers: more(p.Counts.Markers, left.Markers),
		Counters: more(p.Counts.Counters, left.Counters), Raw: more(p.Counts.Raw, left.Raw),
	})
	return counts
}

// series returns the distinct series of the session's records and summaries.
func (s *selected) series() []*record.Series {
	all := s.Parts.Series()
	for _, p := range s.summary {
		for _, span := range p.Spans {
			for _, sum := range span.Sums {
				if !slices.Contains(all, sum.Series) {
					all = append(all, sum.Series)
				}
			}
		}
	}
	return all
}

// labelKeys returns the keys that the session's samples have, with repeats.
func (s *selected) labelKeys() (keys []string) {
	for _, series := range s.Parts.Series() {
		keys = append(keys, series.LabelKeys...)
	}
	for _, p := range s.summary {
		keys = append(keys, p.LabelKeys...)
	}
	return keys
}

// isGone reports whether the records of a chunk that a summary names cannot be read. A chunk that
// is newer than the catalog is not gone.
func (sel *selection) isGone(n chunkmgr.Number) bool {
	if c := sel.Chunk(n); c != nil {
		return sel.Damage.Files[c.Path]
	}
	return n == 0 || sel.State.Retired.Has(uint64(n))
}

// summaryMatches reports whether the summary of a session has samples that the query selects,
// or cannot tell.
func (sel *selection) summaryMatches(s *selected) (found bool) {
	w := summary.NewWorkspace()
	for _, p := range s.summary {
		for _, span := range p.Spans {
			for _, sum := range span.Sums {
				if found || !selectsSeries(&sel.query, sum.Series) || !sum.Times.Overlaps(sel.window) {
					continue
				}
				key, answerable := sel.labelKey(s, sum)
				found = !answerable && sel.goneTimes(span).Overlaps(sel.window)
				for i := range sum.Columns {
					if v := pathsum.NewValues(); answerable && !found {
						addColumn(w, v, s, key, &sum.Columns[i], summary.Weight{Factor: 1}, false)
						found = v.Total.Magnitude() > 0
					}
				}
			}
		}
	}
	return found
}
