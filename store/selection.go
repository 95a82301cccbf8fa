package store

import (
	"context"
	"slices"

	"github.com/profstore/profstore/index"
)

// A selection is a Query applied to a catalog.
type selection struct {
	*catalog
	query    Query
	window   index.Range
	sessions map[SessionID]*selected
	shared   shared
}

type selected struct {
	*sessionEntry
	perSample []Matcher // those that the session's own labels do not settle
}

func (s *selected) acceptsSample(labels []Label) bool {
	return !slices.ContainsFunc(s.perSample, func(m Matcher) bool { return !m.acceptsSample(labels) })
}

// selectSessions applies what the catalog alone can tell of q.
func (st *Store) selectSessions(ctx context.Context, q Query) (*selection, error) {
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return nil, err
	}
	return cat.apply(ctx, q)
}

func (cat *catalog) apply(ctx context.Context, q Query) (*selection, error) {
	sel := &selection{catalog: cat, query: q, window: q.window(), sessions: map[SessionID]*selected{}}
	wantLast, listed := slices.Contains(q.Sessions, LastSession), slices.Sorted(slices.Values(q.Sessions))
	for _, known := range slices.Backward(cat.sessions) {
		if _, isListed := slices.BinarySearch(listed, known.id()); len(listed) > 0 && !wantLast && !isListed {
			continue
		}
		s := sel.consider(known)
		if s == nil {
			continue
		}
		if wantLast { // the newest that really has a match, which may take reading its records
			alone := selection{catalog: cat, query: q, window: sel.window, sessions: map[SessionID]*selected{s.ID: s}}
			if unmatched, err := alone.withoutMatchingRecords(ctx); err != nil {
				return nil, err
			} else if unmatched[s.ID] {
				continue
			}
		}
		sel.sessions[s.ID], wantLast = s, false
	}
	return sel, nil
}

func (sel *selection) consider(h history) *selected {
	q, o, last := &sel.query, h.outline(), h.lastPart()
	if o.status == Live && !o.imported {
		o.lifetime.Max = max(o.lifetime.Max, sel.taken)
	}
	if q.Name != "" && string(o.name) != q.Name || q.Status != 0 && o.status != q.Status ||
		!o.lifetime.Overlaps(sel.window) || indexOf(last.chunk.Number, last.Last) <= q.After {
		return nil
	}
	known, all := sel.describe(h), h.series()
	if values := (Query{Kind: q.Kind, Type: q.Type}); (q.Kind != "" || q.Type != "") && !slices.ContainsFunc(all, values.selects) {
		return nil
	}
	s := &selected{sessionEntry: known}
	for _, m := range q.Labels {
		value, onSession := known.Labels[m.key]
		if !onSession && slices.ContainsFunc(all, func(s *series) bool { return slices.Contains(s.labelKeys, m.key) }) {
			s.perSample = append(s.perSample, m)
		} else if !m.accepts(value) {
			return nil
		}
	}
	return s
}

// chunksWith returns the chunks in which a selected session has a part that want accepts.
func (sel *selection) chunksWith(want func(*index.Session) bool) (chunks []*chunkEntry) {
	for _, c := range sel.chunks {
		if indexOf(c.Number, c.summary.End) <= sel.query.After {
			continue
		}
		for i := range c.summary.Sessions {
			if p := &c.summary.Sessions[i]; sel.sessions[SessionID(p.ID)] != nil && want(p) {
				chunks = append(chunks, c)
				break
			}
		}
	}
	return chunks
}

// A profileRef is a selected profile, of which only the head has been read.
type profileRef struct {
	profileHead
	chunk *chunkEntry
	of    *series
}

// profiles returns the selected profiles, by index.
func (sel *selection) profiles(ctx context.Context) (refs []profileRef, err error) {
	inWindow := func(span index.Span) bool {
		return span.Kinds&kindSet(kindProfile) != 0 && span.Times.Overlaps(sel.window)
	}
	for _, c := range sel.chunksWith(func(p *index.Session) bool { return p.Counts.Profiles > 0 && p.Times.Overlaps(sel.window) }) {
		if !slices.ContainsFunc(c.series, func(s *series) bool { return !s.timed && sel.query.selects(s) }) {
			continue
		}
		err := sel.scan(ctx, c, inWindow, func(r *record) {
			if r.kind != kindProfile || r.index <= sel.query.After {
				return
			}
			head := r.profileHead(len(c.series))
			if r.Err() == nil && sel.sessions[head.session] != nil && sel.query.selects(c.series[head.series]) &&
				sel.window.Overlaps(lasting(head.time, 0)) {
				refs = append(refs, profileRef{head, c, c.series[head.series]})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return refs, nil
}

// replayProfiles decodes refs, which are by index and all of one chunk, and visits
// each that is intact. needsValues says for which series growth alone will not do.
func (sel *selection) replayProfiles(ctx context.Context, refs []profileRef, needsValues func(*series) bool, visit func(*replay, *decodedProfile)) error {
	wanted, followed := map[BlockIndex]bool{}, map[lineage]bool{}
	var before *series
	for _, ref := range refs {
		wanted[ref.index] = true
		if ref.of != before && needsValues(ref.of) {
			followed[ref.of.lineage()] = true
		}
		before = ref.of
	}
	last := refs[len(refs)-1]
	replay := newReplay(last.chunk, func(s *series) bool { return followed[s.lineage()] })
	ahead := sel.scanAhead(ctx, last.chunk, last.index, func(h *profileHead) bool { return wanted[h.index] || replay.followed[h.series] })
	defer ahead.stop()
	for next := range ahead.profiles {
		*replay.table = next.table
		if p := replay.chain(&next.record, next.decode(last.chunk)); next.Err() != nil {
			sel.damage.add(next.damage(last.chunk.Path))
		} else if p != nil && wanted[p.index] {
			visit(replay, p)
		}
	}
	for _, damage := range ahead.damage.first {
		_ = sel.damage.absorb(damage) // it is all damage
	}
	return ahead.err
}

// byChunk splits refs, which are by index, into one run for each chunk.
func byChunk(refs []profileRef) [][]profileRef {
	return slices.Collect(runs(refs, func(a, b *profileRef) bool { return a.chunk == b.chunk }))
}
