package store

import (
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
)

// A replay decodes the profiles of one chunk, given its records in order.
type replay struct {
	chunk *chunkEntry
	table *symbols.Table

	// Whole values take every profile since the start of a chain, so they are worked out
	// only for the followed series.
	followed []bool
	tips     map[uint32]tally.Rows // whole values, by the offset of their profile

	names    *resolver
	verdicts map[labelTest]bool
}

type labelTest struct {
	session SessionID
	labels  symbols.LabelsID
}

// A decodedProfile is a profile record with its rows unpacked.
type decodedProfile struct {
	profileHead
	profileBody
	values tally.Rows // whole values; set if the series is followed or the profile has no base
}

func newReplay(c *chunkEntry, follow func(*series) bool) *replay {
	r := &replay{chunk: c, table: &symbols.Table{}, tips: map[uint32]tally.Rows{}}
	r.names, r.verdicts = newResolver(r.table), map[labelTest]bool{}
	for _, s := range c.series {
		r.followed = append(r.followed, s.chains() && follow(s))
	}
	return r
}

// holdsProfiles selects the spans that a replay needs.
func holdsProfiles(span index.Span) bool { return span.Kinds&kindSet(kindSymbols, kindProfile) != 0 }

// read takes the next record. It returns a profile, if that is followed or all are wanted, or nil.
func (p *replay) read(r *record, all bool) *decodedProfile {
	if r.kind == kindSymbols {
		p.table.Extend(&r.Decoder)
	}
	if r.kind != kindProfile {
		return nil
	}
	head := r.profileHead(len(p.chunk.series))
	if r.Err() != nil || !all && !p.followed[head.series] {
		return nil
	}
	return p.chain(r, decodeProfile(r, head, p.chunk, p.table))
}

// decodeProfile reads what follows the head.
func decodeProfile(r *record, head profileHead, c *chunkEntry, table *symbols.Table) *decodedProfile {
	return &decodedProfile{profileHead: head, profileBody: r.profileBody(&head, len(c.series[head.series].types), table)}
}

// chain works out the whole values of the profile that r held. It returns nil if r has failed.
func (p *replay) chain(r *record, stored *decodedProfile) *decodedProfile {
	if r.Err() != nil {
		return nil
	}
	if stored.base == 0 {
		stored.values = stored.rows
	} else if p.followed[stored.series] {
		before, ok := p.tips[stored.base]
		if !ok || before.Width != stored.rows.Width {
			r.Fail("the profile that it follows is lost")
			return nil
		}
		delete(p.tips, stored.base)
		stored.values = before.Plus(stored.rows)
	}
	if p.followed[stored.series] {
		p.tips[r.index.Offset()] = stored.values
	}
	return stored
}

// accepts reports whether the query selects a session's samples that have the labels.
func (p *replay) accepts(s *selected, labels symbols.LabelsID) bool {
	if len(s.perSample) == 0 {
		return true
	}
	test := labelTest{s.ID, labels}
	verdict, known := p.verdicts[test]
	if !known {
		verdict = s.acceptsSample(p.names.labelSet(labels))
		p.verdicts[test] = verdict
	}
	return verdict
}
