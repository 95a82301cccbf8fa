package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query/replay"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

func resolve(p *replay.Reader, stored *replay.Profile, session *selected) *model.Profile {
	s := p.Chunk.Series[stored.Series]
	out, rows := headOf(stored, s, p.Table), stored.Values
	out.Kind, out.Types, out.DefaultType = s.Kind, slices.Clone(s.Types), s.DefaultType
	if s.Has(model.Cumulative) {
		others := make([]bool, len(s.Types))
		for i, t := range s.Types {
			if others[i] = t.Mode != model.Cumulative; !others[i] {
				out.Types[i].Mode = model.Rate
			}
		}
		rows = rows.Only(others).Plus(stored.Growth.Only(s.Columns(model.Cumulative)))
	}
	for _, loaded := range stored.Mappings {
		if m := p.Names.Mapping(loaded.ID, loaded.Start); m != nil {
			out.Mappings = append(out.Mappings, m)
		}
	}
	for i, key := range rows.Keys {
		if session.accepts(p, key.Labels) {
			out.Samples = append(out.Samples, model.Sample{Stack: p.Names.Stack(key.Stack), Values: slices.Clone(rows.Row(i)), Labels: p.Names.LabelSet(key.Labels)})
		}
	}
	return &out
}

// Profiles answers [store.Store.Profiles].
func Profiles(ctx context.Context, cat *catalog.Catalog, q model.Query, yield func(model.StoredProfile) bool) error {
	sel, err := selectSessions(ctx, cat, q)
	if err != nil {
		return err
	}
	refs, err := sel.profiles(ctx)
	more := true
	for _, run := range byChunk(refs) {
		if err == nil && more {
			err = sel.replayProfiles(ctx, run, func(*record.Series) bool { return true }, func(r *replay.Reader, p *replay.Profile) {
				resolved := resolve(r, p, sel.sessions[p.Session])
				if cputime.IsAskedBy(q.Type) {
					cputime.AddToProfile(resolved)
				}
				more = more && yield(model.StoredProfile{Origin: model.Origin{Session: p.Session, Index: p.Index}, Profile: resolved})
			})
		}
	}
	return cmp.Or(err, sel.damage.Err())
}
