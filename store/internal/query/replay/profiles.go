// Package replay decodes the profiles and events of one chunk, given its records in order. It knows
// nothing of what a query selects.
package replay

import (
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/symbols"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A Reader decodes the profiles of one chunk, given its records in order.
type Reader struct {
	Chunk *catalog.Chunk
	Table *symbols.Table
	Names *record.Resolver

	// Whole values take every profile since the start of a chain, so they are worked out
	// only for the followed series.
	followed []bool
	tips     map[uint32]tally.Rows // whole values, by the offset of their profile

	verdicts map[labelTest]bool
}

type labelTest struct {
	session model.SessionID
	labels  symbols.LabelsID
}

// A Profile is a profile record with its rows unpacked.
type Profile struct {
	record.ProfileHead
	record.ProfileBody
	Values tally.Rows // whole values; set if the series is followed or the profile has no base
}

// NewReader returns a Reader that works out whole values for the series that follow accepts.
func NewReader(c *catalog.Chunk, follow func(*record.Series) bool) *Reader {
	r := &Reader{Chunk: c, Table: &symbols.Table{}, tips: map[uint32]tally.Rows{}}
	r.Names, r.verdicts = record.NewResolver(r.Table), map[labelTest]bool{}
	for _, s := range c.Series {
		r.followed = append(r.followed, s.Chains() && follow(s))
	}
	return r
}

// HoldsProfiles selects the spans that a Reader needs.
func HoldsProfiles(span index.Span) bool {
	return span.Kinds&record.KindSet(record.KindSymbols, record.KindProfile) != 0
}

// Read takes the next record. It returns a profile, if that is followed or all are wanted, or nil.
func (p *Reader) Read(r *record.Record, all bool) *Profile {
	if r.Kind == record.KindSymbols {
		p.Table.Extend(&r.Decoder)
	}
	if r.Kind != record.KindProfile {
		return nil
	}
	head := r.ProfileHead(len(p.Chunk.Series))
	if r.Err() != nil || !all && !p.followed[head.Series] {
		return nil
	}
	return p.chain(r, decodeProfile(r, head, p.Chunk, p.Table))
}

// decodeProfile reads what follows the head.
func decodeProfile(r *record.Record, head record.ProfileHead, c *catalog.Chunk, table *symbols.Table) *Profile {
	return &Profile{ProfileHead: head, ProfileBody: r.ProfileBody(&head, len(c.Series[head.Series].Types), table)}
}

// chain works out the whole values of the profile that r held. It returns nil if r has failed.
func (p *Reader) chain(r *record.Record, stored *Profile) *Profile {
	if r.Err() != nil {
		return nil
	}
	if stored.Base == 0 {
		stored.Values = stored.Rows
	} else if p.followed[stored.Series] {
		before, ok := p.tips[stored.Base]
		if !ok || before.Width != stored.Rows.Width {
			r.Fail("the profile that it follows is lost")
			return nil
		}
		delete(p.tips, stored.Base)
		stored.Values = before.Plus(stored.Rows)
	}
	if p.followed[stored.Series] {
		p.tips[r.Index.Offset()] = stored.Values
	}
	return stored
}

// Accepts returns what test says of some labels of a session's samples. It asks only once.
func (p *Reader) Accepts(session model.SessionID, labels symbols.LabelsID, test func([]model.Label) bool) bool {
	key := labelTest{session, labels}
	verdict, known := p.verdicts[key]
	if !known {
		verdict = test(p.Names.LabelSet(labels))
		p.verdicts[key] = verdict
	}
	return verdict
}
