package store

import (
	"context"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
)

// A Receipt says how a profile was stored.
type Receipt struct {
	Index BlockIndex
	// Restarted says that a cumulative value had fallen, so the profile counts in full.
	Restarted bool
	// Continues is the earlier import that the cumulative values grew from, or 0.
	Continues SessionID
}

// An ancestor is a stored profile that the next of its lineage is compared with.
type ancestor struct {
	session SessionID
	index   BlockIndex
	time    int64
	table   *symbols.Table // only for cumulative values, since it keeps a whole chunk's symbols alive
	rows    tally.Rows
}

// WriteProfile commits p, whole or not at all. It keeps no reference to p.
func (s *Session) WriteProfile(p *Profile) (Receipt, error) {
	if p == nil {
		return Receipt{}, invalid("profile: it is nil")
	}
	if err := p.Check(); err != nil {
		return Receipt{}, err
	}
	w := &profileWrite{session: s, profile: p, series: seriesOf(p), time: p.Time.UnixNano()}
	if p.Time.IsZero() {
		w.time = s.st.clock.now()
	}
	s.lane.symbolsMu.Lock()
	defer s.lane.symbolsMu.Unlock()
	if err := w.findAncestor(); err != nil {
		return Receipt{}, err
	}
	if err := s.writeSlowly(w.build); err != nil {
		return Receipt{}, s.failed(err)
	}
	return w.receipt, nil
}

// writeSlowly is lane.write for a builder that takes long, and so first runs without
// lane.mu. lane.symbolsMu is held.
func (s *Session) writeSlowly(build builder) error {
	l := s.lane
	l.mu.Lock()
	if !s.keepWhole && !s.closed && l.dict.isBloated() {
		_, _ = l.rotate(func(*draft) error { return nil }) // the old chunk will do as well
	}
	d := &draft{dictionary: l.dict}
	l.mu.Unlock()
	before := d.table.Stacks.Len()
	err := build(d)
	if err != nil {
		return err
	}
	d.largestGrowth = max(d.largestGrowth, d.table.Stacks.Len()-before)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case s.closed:
		err = ErrClosed
	case d.dictionary == l.dict:
		_, err = l.publish(d, build)
	default: // another write has started a new chunk meanwhile
		_, err = l.write(build)
	}
	return err
}

type profileWrite struct {
	session  *Session
	profile  *Profile
	series   *series
	time     int64
	ancestor *ancestor
	receipt  Receipt
}

func (w *profileWrite) findAncestor() (err error) {
	s := w.session
	w.ancestor = s.latest[w.series.lineage()]
	if w.ancestor == nil && s.header.imported && w.series.has(Cumulative) {
		w.ancestor, err = s.st.lastImported(context.Background(), s, w.series.lineage())
	}
	if a := w.ancestor; a != nil && a.session != s.id && a.time >= w.time {
		w.ancestor = nil // only a later profile continues another import
	}
	return err
}

func (w *profileWrite) build(d *draft) error {
	s, p := w.session, w.profile
	in := newInterner(d.table)
	rows, err := in.rows(p)
	if err != nil {
		return err
	}
	head := profileHead{session: s.id, series: d.seriesID(w.series), time: w.time, duration: p.Duration}
	body := profileBody{period: p.Period, mappings: in.loaded, rows: rows}
	for _, comment := range p.Comments {
		body.comments = append(body.comments, d.table.String(comment))
	}
	w.receipt = Receipt{}
	if p.Baseline {
		head.ownGrowth, body.growth = true, tally.Rows{Width: rows.Width}
	} else if w.ancestor != nil {
		if err := w.relate(d, &head, &body); err != nil {
			return err
		}
	}
	d.addSymbols()
	d.add(profileEntry(&head, &body))
	d.onPublish = func(at BlockIndex) {
		w.receipt.Index = at
		s.records++
		if w.series.chains() {
			d.noteProfile(at, head.base)
			next := &ancestor{session: s.id, index: at, time: w.time, rows: rows}
			if s.latest[w.series.lineage()] = next; w.series.has(Cumulative) {
				next.table = d.table
			}
		}
	}
	return nil
}

// relate works out the growth since the ancestor. If that is in the same chunk, only
// the changes are stored; if not, the chunk must stand alone, and gets both.
func (w *profileWrite) relate(d *draft, head *profileHead, body *profileBody) (err error) {
	a, before := w.ancestor, w.ancestor.rows
	sameChunk := d.tips[a.index]
	if !sameChunk && !w.series.has(Cumulative) {
		return nil
	}
	if !sameChunk {
		if before, err = before.Translate(symbols.Finder(a.table, d.table)); err != nil {
			return err
		}
	}
	change := body.rows.Minus(before)
	growth := change.Only(w.series.columns(Cumulative))
	switch {
	case growth.HasNegative():
		w.receipt.Restarted = a.session == w.session.id
		return nil
	case sameChunk:
		head.base, body.rows = a.index.Offset(), change
	default:
		head.ownGrowth, body.growth = true, growth
	}
	if a.session != w.session.id {
		w.receipt.Continues = a.session
	}
	return nil
}

// lastImported returns the last profile of a lineage in s itself, if it was reopened,
// or else in the latest import of the same name and labels. It returns nil if there
// is none, or if it is damaged.
func (st *Store) lastImported(ctx context.Context, s *Session, wanted lineage) (*ancestor, error) {
	cat, err := st.loadCatalog(ctx)
	if err != nil {
		return nil, err
	}
	var found *part
	for _, h := range slices.Backward(cat.sessions) {
		if o := h.outline(); !o.imported || string(o.name) != s.header.name || found != nil && h.id() != s.id {
			continue
		}
		if p := h.lastPartWith(wanted); p != nil && maps.Equal(cat.describe(h).Labels, s.header.labels) {
			found = p
		}
	}
	if found == nil {
		return nil, nil
	}
	var last *ancestor
	ofLineage := func(s *series) bool { return s.lineage() == wanted }
	replay := newReplay(found.chunk, ofLineage)
	err = cat.scan(ctx, found.chunk, holdsProfiles, func(r *record) {
		if p := replay.read(r, false); p != nil && p.session == SessionID(found.ID) {
			last = &ancestor{session: p.session, index: p.index, time: p.time, table: replay.table, rows: p.values}
		}
	})
	return last, err
}
