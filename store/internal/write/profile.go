package write

import (
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/invalid"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// WriteProfile does the work of [store.Session.WriteProfile].
func (s *Session) WriteProfile(p *model.Profile) (model.Receipt, error) {
	if p == nil {
		return model.Receipt{}, invalid.Errorf("profile: it is nil")
	}
	if err := p.Check(); err != nil {
		return model.Receipt{}, err
	}
	w := &profileWrite{session: s, profile: p, series: record.SeriesOf(p), time: p.Time.UnixNano()}
	if p.Time.IsZero() {
		w.time = s.pool.Clock.Now()
	}
	s.writer.symbolsMu.Lock()
	defer s.writer.symbolsMu.Unlock()
	if err := w.findAncestor(); err != nil {
		return model.Receipt{}, err
	}
	if err := s.writeSlowly(w.build); err != nil {
		return model.Receipt{}, s.failed(err)
	}
	return w.receipt, nil
}

// writeSlowly is chunkWriter.write for a builder that takes long, and so first runs without
// chunkWriter.mu. chunkWriter.symbolsMu is held.
func (s *Session) writeSlowly(build builder) error {
	cw := s.writer
	cw.mu.Lock()
	if !s.keepWhole && !s.closed && cw.dict.IsBloated() {
		_, _ = cw.rotate(func(*record.Batch) error { return nil }) // the old chunk will do as well
	}
	b := &record.Batch{Dictionary: cw.dict}
	cw.mu.Unlock()
	before := b.Table.Stacks.Len()
	err := build(b)
	if err != nil {
		return err
	}
	b.LargestGrowth = max(b.LargestGrowth, b.Table.Stacks.Len()-before)
	cw.mu.Lock()
	defer cw.mu.Unlock()
	switch {
	case s.closed:
		err = model.ErrClosed
	case b.Dictionary == cw.dict:
		_, err = cw.publish(b, build)
	default: // another write has started a new chunk meanwhile
		_, err = cw.write(build)
	}
	return err
}

type profileWrite struct {
	session  *Session
	profile  *model.Profile
	series   *record.Series
	time     int64
	ancestor *record.Ancestor
	receipt  model.Receipt
}

func (w *profileWrite) findAncestor() (err error) {
	s := w.session
	w.ancestor = s.latest[w.series.Lineage()]
	if w.ancestor == nil && s.header.Imported && w.series.Has(model.Cumulative) {
		w.ancestor, err = s.pool.FindImported(s.id, &s.header, w.series.Lineage())
	}
	if a := w.ancestor; a != nil && a.Session != s.id && a.Time >= w.time {
		w.ancestor = nil // only a later profile continues another import
	}
	return err
}

func (w *profileWrite) build(b *record.Batch) error {
	s, p := w.session, w.profile
	in := record.NewInterner(b.Table)
	rows, err := in.Rows(p)
	if err != nil {
		return err
	}
	head := record.ProfileHead{Session: s.id, Series: b.SeriesID(w.series), Time: w.time, Duration: p.Duration}
	body := record.ProfileBody{Period: p.Period, Mappings: in.Loaded, Rows: rows}
	for _, comment := range p.Comments {
		body.Comments = append(body.Comments, b.Table.String(comment))
	}
	w.receipt = model.Receipt{}
	if p.Baseline {
		head.OwnGrowth, body.Growth = true, tally.Rows{Width: rows.Width}
	} else if w.ancestor != nil {
		if err := w.relate(b, &head, &body); err != nil {
			return err
		}
	}
	b.AddSymbols()
	b.Add(record.ProfileEntry(&head, &body))
	b.OnPublish = func(at model.BlockIndex) {
		w.receipt.Index = at
		s.records++
		if w.series.Chains() {
			b.NoteProfile(at, head.Base)
			next := &record.Ancestor{Session: s.id, Index: at, Time: w.time, Rows: rows}
			if s.latest[w.series.Lineage()] = next; w.series.Has(model.Cumulative) {
				next.Table = b.Table
			}
		}
	}
	return nil
}

// relate works out the growth since the ancestor. If that is in the same chunk, only
// the changes are stored; if not, the chunk must stand alone, and gets both.
func (w *profileWrite) relate(b *record.Batch, head *record.ProfileHead, body *record.ProfileBody) (err error) {
	a, before := w.ancestor, w.ancestor.Rows
	sameChunk := b.Tips[a.Index]
	if !sameChunk && !w.series.Has(model.Cumulative) {
		return nil
	}
	if !sameChunk {
		if before, err = before.Translate(symbols.Finder(a.Table, b.Table)); err != nil {
			return err
		}
	}
	change := body.Rows.Minus(before)
	growth := change.Only(w.series.Columns(model.Cumulative))
	switch {
	case growth.HasNegative():
		w.receipt.Restarted = a.Session == w.session.id
		return nil
	case sameChunk:
		head.Base, body.Rows = a.Index.Offset(), change
	default:
		head.OwnGrowth, body.Growth = true, growth
	}
	if a.Session != w.session.id {
		w.receipt.Continues = a.Session
	}
	return nil
}
