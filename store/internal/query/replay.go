package query

import (
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A replay decodes the profiles of one chunk, given its records in order.
type replay struct {
	chunk *catalog.Chunk
	table *symbols.Table

	// Whole values take every profile since the start of a chain, so they are worked out
	// only for the followed series.
	followed []bool
	tips     map[uint32]tally.Rows // whole values, by the offset of their profile

	names    *record.Resolver
	verdicts map[labelTest]bool
}

type labelTest struct {
	session model.SessionID
	labels  symbols.LabelsID
}

// A decodedProfile is a profile record with its rows unpacked.
type decodedProfile struct {
	record.ProfileHead
	record.ProfileBody
	values tally.Rows // whole values; set if the series is followed or the profile has no base
}

func newReplay(c *catalog.Chunk, follow func(*record.Series) bool) *replay {
	r := &replay{chunk: c, table: &symbols.Table{}, tips: map[uint32]tally.Rows{}}
	r.names, r.verdicts = record.NewResolver(r.table), map[labelTest]bool{}
	for _, s := range c.Series {
		r.followed = append(r.followed, s.Chains() && follow(s))
	}
	return r
}

// holdsProfiles selects the spans that a replay needs.
func holdsProfiles(span index.Span) bool {
	return span.Kinds&record.KindSet(record.KindSymbols, record.KindProfile) != 0
}

// read takes the next record. It returns a profile, if that is followed or all are wanted, or nil.
func (p *replay) read(r *record.Record, all bool) *decodedProfile {
	if r.Kind == record.KindSymbols {
		p.table.Extend(&r.Decoder)
	}
	if r.Kind != record.KindProfile {
		return nil
	}
	head := r.ProfileHead(len(p.chunk.Series))
	if r.Err() != nil || !all && !p.followed[head.Series] {
		return nil
	}
	return p.chain(r, decodeProfile(r, head, p.chunk, p.table))
}

// decodeProfile reads what follows the head.
func decodeProfile(r *record.Record, head record.ProfileHead, c *catalog.Chunk, table *symbols.Table) *decodedProfile {
	return &decodedProfile{ProfileHead: head, ProfileBody: r.ProfileBody(&head, len(c.Series[head.Series].Types), table)}
}

// chain works out the whole values of the profile that r held. It returns nil if r has failed.
func (p *replay) chain(r *record.Record, stored *decodedProfile) *decodedProfile {
	if r.Err() != nil {
		return nil
	}
	if stored.Base == 0 {
		stored.values = stored.Rows
	} else if p.followed[stored.Series] {
		before, ok := p.tips[stored.Base]
		if !ok || before.Width != stored.Rows.Width {
			r.Fail("the profile that it follows is lost")
			return nil
		}
		delete(p.tips, stored.Base)
		stored.values = before.Plus(stored.Rows)
	}
	if p.followed[stored.Series] {
		p.tips[r.Index.Offset()] = stored.values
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
		verdict = s.acceptsSample(p.names.LabelSet(labels))
		p.verdicts[test] = verdict
	}
	return verdict
}
