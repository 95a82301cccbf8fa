package store

import (
	"bytes"
	"context"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/wire"
)

// A lookahead reads a chunk and decodes its symbols on another core, while its caller adds up
// the profiles.
type lookahead struct {
	profiles <-chan *pendingProfile
	stop     func() // ends it early, and waits for that

	// Set once profiles is closed.
	damage damageLog
	err    error
}

// A pendingProfile is a copy of a profile record, and the symbols before it. A table only ever
// grows, so a copy of one can be read while the original is extended.
type pendingProfile struct {
	record
	head    profileHead
	table   symbols.Table
	decoded *decodedProfile // nil until decode
}

func (p *pendingProfile) decode(c *chunkEntry) *decodedProfile {
	if p.decoded == nil {
		p.decoded = decodeProfile(&p.record, p.head, c, &p.table)
	}
	return p.decoded
}

// scanAhead delivers the profiles of c, up to last, that want accepts. want runs on another goroutine.
func (cat *catalog) scanAhead(ctx context.Context, c *chunkEntry, last BlockIndex, want func(*profileHead) bool) *lookahead {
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
		own := catalog{st: cat.st} // for a damage log of its own
		var table symbols.Table
		needed := func(span index.Span) bool { return holdsProfiles(span) && span.Offset <= last.Offset() }
		ahead.err = own.scan(ctx, c, needed, func(r *record) {
			switch {
			case r.index > last:
			case r.kind == kindSymbols:
				table.Extend(&r.Decoder)
			case r.kind == kindProfile:
				head := r.profileHead(len(c.series))
				if r.Err() != nil || !want(&head) {
					break
				}
				next := &pendingProfile{record: *r, head: head, table: table}
				next.Decoder = wire.NewDecoder(bytes.Clone(r.Rest()))
				if len(profiles) > cap(profiles)/2 { // the caller is behind, so take a share of its work
					next.decode(c)
				}
				profiles <- next
			}
		})
		ahead.damage = own.damage
	}()
	return ahead
}
