package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// maxDamage is how many warnings are remembered, so as not to repeat them.
const maxDamage = 100

// A loss is records of a session that will never be shipped.
type loss struct {
	of      *store.SessionInfo
	records uint64
}

// skipDamage lets a pass go on past damage, since waiting for it to be evicted would lose what is
// intact. A chunk that we may not read is not damaged, and must not be skipped for good.
func (p *pass) skipDamage(err error) error {
	if errors.Is(err, store.ErrPartial) && errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("stopped, so as not to skip records that cannot be read: %w", err)
	}
	return analysis.Tolerate(err, p.noteDamage)
}

func (p *pass) noteDamage(err error) {
	if text := err.Error(); !slices.Contains(p.damage, text) {
		p.damage = append(p.damage[max(len(p.damage)+1-maxDamage, 0):], text)
		p.Log("warning: only what is intact is shipped: %v", err)
	}
	p.damaged = true
}

// reportLosses warns of what the pass has found missing, and returns the number of records.
func (p *pass) reportLosses() (records uint64) {
	ofRecords, ofSessions := "evicted", "evicted or pruned"
	if p.damaged {
		ofRecords, ofSessions = "evicted or damaged", "evicted, pruned or damaged"
	}
	for _, l := range p.losses {
		records += l.records
		p.Log("warning: session %v (%s): %s %s before being shipped", l.of.ID, term.Clean(l.of.Name), term.Count(l.records, "record"), ofRecords)
	}
	if p.lostSessions > 0 {
		p.Log("warning: %s %s before being shipped to the end", term.Count(p.lostSessions, "session"), ofSessions)
	}
	return records
}
