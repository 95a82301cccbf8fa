package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
)

// A StoredProfile is a profile that was read back.
type StoredProfile struct {
	Origin
	*Profile
}

// Profiles yields the profiles that q selects, one by one and in the order of writing, with all
// their types. A cumulative type comes as its growth, which is a Rate.
func (st *Store) Profiles(ctx context.Context, q Query) iter.Seq2[StoredProfile, error] {
	return stream(func(yield func(StoredProfile) bool) error {
		sel, err := st.selectSessions(ctx, q)
		if err != nil {
			return err
		}
		refs, err := sel.profiles(ctx)
		more := true
		for _, run := range byChunk(refs) {
			if err == nil && more {
				err = sel.replayProfiles(ctx, run, func(*series) bool { return true }, func(r *replay, p *decodedProfile) {
					more = more && yield(StoredProfile{Origin{p.session, p.index}, r.resolve(p, sel.sessions[p.session])})
				})
			}
		}
		return cmp.Or(err, sel.damage.err())
	})
}

func (p *replay) resolve(stored *decodedProfile, session *selected) *Profile {
	s := p.chunk.series[stored.series]
	out, rows := headOf(stored, s, p.table), stored.values
	out.Kind, out.Types, out.DefaultType = s.kind, slices.Clone(s.types), s.defaultType
	if s.has(Cumulative) {
		others := make([]bool, len(s.types))
		for i, t := range s.types {
			if others[i] = t.Mode != Cumulative; !others[i] {
				out.Types[i].Mode = Rate
			}
		}
		rows = rows.Only(others).Plus(stored.growth.Only(s.columns(Cumulative)))
	}
	for _, loaded := range stored.mappings {
		if m := p.names.mapping(loaded.id, loaded.start); m != nil {
			out.Mappings = append(out.Mappings, m)
		}
	}
	for i, key := range rows.Keys {
		if p.accepts(session, key.Labels) {
			out.Samples = append(out.Samples, Sample{Stack: p.names.stack(key.Stack), Values: slices.Clone(rows.Row(i)), Labels: p.names.labelSet(key.Labels)})
		}
	}
	return &out
}
