package archive

import (
	"cmp"
	"context"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

// sessionsAtOnce is how many sessions' summaries are read together. A batch can end only between those.
const sessionsAtOnce = 64

// A debt is records that left the store before they were shipped, and whose summaries are still to
// be. It enters the journal with the cursors that pass the records by, and leaves it with the rows.
// Its JSON is frozen.
type debt struct {
	First store.SessionID `json:"first"`
	Last  store.SessionID `json:"last"`
	// The rest is zero for sessions that were never seen.
	After    store.BlockIndex `json:"after,omitempty"`
	Revision int32            `json:"revision,omitempty"`
	Status   store.Status     `json:"status,omitempty"`
}

// owe notes that a session has lost records past an index.
func (p *progress) owe(c *cursor, after store.BlockIndex) {
	d := debt{c.ID, c.ID, after, c.Revision, c.Status}
	if i := slices.IndexFunc(p.Owed, func(old debt) bool { return old.First == c.ID && old.Last == c.ID }); i >= 0 {
		d.After, p.Owed = p.Owed[i].After, slices.Delete(p.Owed, i, i+1)
	}
	p.Owed = append(p.Owed, d)
}

// debtOf returns the debt of a session, or nil. Owed must be in order.
func (p *progress) debtOf(id store.SessionID) *debt {
	i, _ := slices.BinarySearchFunc(p.Owed, id, func(d debt, id store.SessionID) int { return cmp.Compare(d.Last, id) })
	if i < len(p.Owed) && p.Owed[i].First <= id {
		return &p.Owed[i]
	}
	return nil
}

// settle drops the debts of the sessions up to an ID.
func (p *progress) settle(through store.SessionID) {
	p.Owed = slices.DeleteFunc(p.Owed, func(d debt) bool { return d.Last <= through })
	for i := range p.Owed {
		p.Owed[i].First = max(p.Owed[i].First, through+1)
	}
}

// shipSummaries pays the debts.
func (p *pass) shipSummaries(ctx context.Context) error {
	progress := &p.journal.progress
	if len(progress.Owed) == 0 {
		return nil
	}
	view, err := p.st.View(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	sessions, err := analysis.Collect(view.Sessions(ctx, store.Query{Summaries: store.Summaries{Use: store.WhereEvicted}}))
	if err := p.skipDamage(err); err != nil {
		return err
	}
	for some := range slices.Chunk(p.owedJobs(sessions), sessionsAtOnce) {
		s := summariser{batch: p.batch, view: view, jobs: map[store.SessionID]*job{}, number: int64(progress.Batches + 1), tolerate: p.skipDamage}
		var gone []*job
		for _, j := range some {
			if s.jobs[j.ID] = j; j.info.Gone != nil && j.info.Status != j.Status {
				gone = append(gone, j)
			}
		}
		if err := cmp.Or(s.add(ctx, store.Query{}), findCrashes(ctx, view.Endings, gone, p.skipDamage)); err != nil {
			return err
		}
		for _, j := range gone {
			j.Revision++
			p.batch.addSession(j)
			p.batch.addCrash(j)
		}
		progress.settle(some[len(some)-1].ID)
		if err := p.commitIfFull(ctx); err != nil {
			return err
		}
	}
	progress.Owed, p.changed = nil, true // the rest have no summaries
	return nil
}

// owedJobs returns a job for each session that has a debt, with its cursor where the debt begins.
func (p *pass) owedJobs(sessions []store.SessionInfo) (jobs []*job) {
	progress := &p.journal.progress
	slices.SortFunc(progress.Owed, func(a, b debt) int { return cmp.Compare(a.Last, b.Last) })
	// Nothing tells the members of a merged summary apart, so one that was shipped would count twice.
	wasSeen := func(id store.SessionID) bool { d := progress.debtOf(id); return d == nil || d.After != 0 }
	for i, s := range sessions {
		if d := progress.debtOf(s.ID); d != nil && !slices.ContainsFunc(s.Members, wasSeen) {
			c := &cursor{identity: identity{s.ID, s.Created}, Revision: d.Revision, Status: d.Status}
			for kind := range c.Through {
				c.Through[kind] = d.After
			}
			jobs = append(jobs, &job{cursor: c, info: &sessions[i], source: newSource(p.journal.store, &s)})
		}
	}
	return jobs
}
