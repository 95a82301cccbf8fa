package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A profileRef is a selected profile, of which only the head has been read.
type profileRef struct {
	record.ProfileHead
	chunk *catalog.Chunk
	of    *record.Series
}

// profiles returns the selected profiles, by index.
func (sel *selection) profiles(ctx context.Context) ([]profileRef, error) {
	return sel.profilesBy(ctx, func(head *record.ProfileHead) index.Range { return record.Lasting(head.Time, 0) })
}

// profilesBy is profiles for another rule of which times put a profile in the window.
func (sel *selection) profilesBy(ctx context.Context, times func(*record.ProfileHead) index.Range) (refs []profileRef, err error) {
	var head record.ProfileHead
	inWindow := func(span index.Span) bool {
		return span.Kinds&record.KindSet(record.KindProfile) != 0 && span.Times.Overlaps(sel.window)
	}
	for _, c := range sel.chunksWith(func(p *index.Session) bool { return p.Counts.Profiles > 0 && p.Times.Overlaps(sel.window) }) {
		if !slices.ContainsFunc(c.Series, func(s *record.Series) bool { return !s.Timed && selectsSeries(&sel.query, s) }) {
			continue
		}
		err := sel.scan(ctx, c, inWindow, func(r *record.Record) {
			if r.Kind != record.KindProfile || r.Index <= sel.query.After {
				return
			}
			head = r.ProfileHead(len(c.Series))
			if r.Err() == nil && sel.sessions[head.Session] != nil && selectsSeries(&sel.query, c.Series[head.Series]) &&
				sel.window.Overlaps(times(&head)) && !sel.sessions[head.Session].isSummed(head.Index, head.Time) {
				refs = append(refs, profileRef{head, c, c.Series[head.Series]})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return refs, nil
}

// ProfileInfos answers [store.Store.ProfileInfos].
func ProfileInfos(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.ProfileInfo) bool) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	refs, err := sel.profilesBy(ctx, func(head *record.ProfileHead) index.Range { return record.Lasting(head.Time, head.Duration) })
	for _, ref := range refs {
		origin := model.Origin{Session: ref.Session, Index: ref.Index}
		if !yield(model.ProfileInfo{Origin: origin, Kind: ref.of.Kind, Types: ref.of.Types, Time: clock.Time(ref.Time), Duration: ref.Duration}) {
			break
		}
	}
	return cmp.Or(err, sel.damage.Err())
}

// replayProfiles decodes refs, which are by index and all of one chunk, and visits
// each that is intact. needsValues says for which series growth alone will not do.
func (sel *selection) replayProfiles(ctx context.Context, refs []profileRef, needsValues func(*record.Series) bool, visit func(*replay.Reader, *replay.Profile)) error {
	wanted, followed := map[model.BlockIndex]bool{}, map[record.Lineage]bool{}
	var before *record.Series
	for _, ref := range refs {
		wanted[ref.Index] = true
		if ref.of != before && needsValues(ref.of) {
			followed[ref.of.Lineage()] = true
		}
		before = ref.of
	}
	last := refs[len(refs)-1]
	r := replay.NewReader(last.chunk, func(s *record.Series) bool { return followed[s.Lineage()] })
	return r.Each(ctx, wanted, last.Index, &sel.damage, visit)
}

// byChunk splits refs, which are by index, into one run for each chunk.
func byChunk(refs []profileRef) [][]profileRef {
	return slices.Collect(catalog.Runs(refs, func(a, b *profileRef) bool { return a.chunk == b.chunk }))
}
