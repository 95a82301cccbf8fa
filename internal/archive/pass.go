package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/profstore/profstore/store"
)

// A pass ships what a store holds at one moment. Any error ends it, and the next one starts
// from the journal again.
type pass struct {
	*Archiver
	st      *store.Store
	journal *journal
	batch   *batch
	result  *Result

	changed      bool // the progress differs from the journal's
	damaged      bool
	lostSessions uint64
	losses       []loss
}

func (a *Archiver) pass(ctx context.Context, result *Result) error {
	st, err := store.Open(a.Store, &store.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer st.Close()
	stats, err := statsOf(ctx, st)
	if err != nil {
		return err
	}
	p := &pass{Archiver: a, st: st, result: result}
	if p.journal, err = readJournal(ctx, a.To, stats.ID); err != nil {
		return err
	}
	result.batches, p.batch = p.journal.progress.Batches, newBatch(p.journal)
	if err := p.publish(ctx); err != nil {
		return err
	}
	groups, err := p.plan(ctx)
	if err != nil {
		return err
	}
	for _, jobs := range groups {
		if err := p.ship(ctx, jobs); err != nil {
			return err
		}
	}
	if err := p.shipSummaries(ctx); err != nil {
		return err
	}
	if p.changed {
		if err := p.commit(ctx); err != nil {
			return err
		}
	}
	if len(p.journal.pending) == 0 {
		return nil
	}
	return p.journal.commit(ctx, nil) // or the next pass would put them in place again
}

// statsOf leaves damage to be reported by whatever reads the records.
func statsOf(ctx context.Context, st *store.Store) (store.Stats, error) {
	stats, err := st.Stats(ctx)
	if errors.Is(err, store.ErrPartial) {
		return stats, nil
	}
	return stats, err
}

// ship adds the jobs of one name to the batch, and commits it whenever it is full.
func (p *pass) ship(ctx context.Context, jobs []*job) error {
	if err := findCrashes(ctx, p.st.Endings, jobs, p.skipDamage); err != nil {
		return err
	}
	if err := p.readRecords(ctx, jobs); err != nil {
		return err
	}
	for _, j := range jobs {
		p.finish(j)
	}
	p.batch.closeFiles()
	return p.commitIfFull(ctx)
}

// finish notes that a session has been read to its end.
func (p *pass) finish(j *job) {
	if j.needsRow() {
		j.Revision, j.Status, j.End = j.Revision+1, j.info.Status, j.info.End
		p.batch.addSession(j)
		p.batch.addCrash(j)
	}
	if written := j.written(); written > j.Counted {
		p.losses, j.Counted = append(p.losses, loss{j.info, written - j.Counted}), written
		p.journal.progress.owe(j.cursor, j.before)
	}
	for s, through := range j.Through {
		j.Through[s] = max(through, j.info.Last)
	}
	if j.Done = j.Status != store.Live; j.Done && !j.info.Imported { // an import can be reopened
		j.Open = nil
	}
	p.changed = true
}

func (p *pass) commitIfFull(ctx context.Context) error {
	if !p.batch.full(cmp.Or(p.batchBytes, defaultBatchBytes)) {
		return ctx.Err()
	}
	return p.commit(ctx)
}

func (p *pass) commit(ctx context.Context) error {
	files, rows, err := p.batch.take()
	if err != nil {
		return err
	}
	if stats, err := statsOf(ctx, p.st); err != nil {
		return err
	} else if stats.ID != p.journal.store {
		return fmt.Errorf("the store at %s: %w", p.Store, errChanged)
	}
	// Losses are logged before the commit, so that a kill repeats the warning and does not lose it.
	lostRecords := p.reportLosses()
	p.journal.progress.Batches++
	p.journal.progress.Rows = rows
	if err := p.journal.commit(ctx, files); err != nil {
		return err
	}
	r := p.result
	r.LostRecords, r.LostSessions, r.batches = r.LostRecords+lostRecords, r.LostSessions+p.lostSessions, p.journal.progress.Batches
	p.losses, p.lostSessions, p.changed = nil, 0, false
	return p.publish(ctx)
}

// publish puts the journal's files in place, whichever run committed them.
func (p *pass) publish(ctx context.Context) error {
	j := p.journal
	for _, f := range j.pending {
		if err := p.To.Put(ctx, f.key, f.data); err != nil {
			return err
		}
	}
	p.result.add(j.pending, j.progress.Rows)
	return nil
}
