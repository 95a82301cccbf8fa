package replay

import (
	"bytes"
	"context"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// Each reads the chunk up to last, and visits each of the wanted profiles that is intact.
func (p *Reader) Each(ctx context.Context, wanted map[model.BlockIndex]bool, last model.BlockIndex, damage *record.DamageLog, visit func(*Reader, *Profile)) error {
	ahead := scanAhead(ctx, p.Chunk, last, func(h *record.ProfileHead) bool { return wanted[h.Index] || p.followed[h.Series] })
	defer ahead.stop()
	for next := range ahead.profiles {
		*p.Table = next.table
		if stored := p.chain(&next.Record, next.decode(p.Chunk)); next.Err() != nil {
			damage.Add(next.Damage(p.Chunk.Path))
		} else if stored != nil && wanted[stored.Index] {
			visit(p, stored)
		}
	}
	damage.Merge(&ahead.damage)
	return ahead.err
}

// A lookahead reads a chunk and decodes its symbols on another core, while its caller adds up
// the profiles.
type lookahead struct {
	profiles <-chan *pendingProfile
	stop     func() // ends it early, and waits for that

	// Set once profiles is closed.
	damage record.DamageLog
	err    error
}

// A pendingProfile is a copy of a profile record, and the symbols before it. A table only ever
// grows, so a copy of one can be read while the original is extended.
type pendingProfile struct {
	record.Record
	head    record.ProfileHead
	table   symbols.Table
	decoded *Profile // nil until decode
}

func (p *pendingProfile) decode(c *catalog.Chunk) *Profile {
	if p.decoded == nil {
		p.decoded = decodeProfile(&p.Record, p.head, c, &p.table)
	}
	return p.decoded
}

// scanAhead delivers the profiles of c, up to last, that want accepts. want runs on another goroutine.
func scanAhead(ctx context.Context, c *catalog.Chunk, last model.BlockIndex, want func(*record.ProfileHead) bool) *lookahead {
	ctx, cancel := context.WithCancel(ctx)
	profiles := make(chan *pendingProfile, 32)
	ahead := &lookahead{profiles: profiles, stop: func() {
		cancel()
		for open := true; open; { // draining lets the scan run to its next check
			_, open = <-profiles
		}
	}}
	go func() {
		defer close(profiles)
		var table symbols.Table
		needed := func(span index.Span) bool { return HoldsProfiles(span) && span.Offset <= last.Offset() }
		ahead.err = c.Scan(ctx, &ahead.damage, needed, func(r *record.Record) {
			switch {
			case r.Index > last:
			case r.Kind == record.KindSymbols:
				table.Extend(&r.Decoder)
			case r.Kind == record.KindProfile:
				head := r.ProfileHead(len(c.Series))
				if r.Err() != nil || !want(&head) {
					break
				}
				next := &pendingProfile{Record: *r, head: head, table: table}
				next.Decoder = wire.NewDecoder(bytes.Clone(r.Rest()))
				if len(profiles) > cap(profiles)/2 { // the caller is behind, so take a share of its work
					next.decode(c)
				}
				profiles <- next
			}
		})
	}()
	return ahead
}
