package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"

	"github.com/profstore/profstore/internal/term"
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

// A job is a session that has something to ship.
type job struct {
	*cursor
	info   *store.SessionInfo
	source source
}

// A loss is records of a session that will never be shipped.
type loss struct {
	of      *store.SessionInfo
	records uint64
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

// tolerate lets a pass go on past damage, since waiting for it to be evicted would lose what is
// intact. A chunk that we may not read is not damaged, and must not be skipped for good.
func (p *pass) tolerate(err error) error {
	if !errors.Is(err, store.ErrPartial) {
		return err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("stopped, so as not to skip records that cannot be read: %w", err)
	}
	if text := err.Error(); !slices.Contains(p.damage, text) {
		p.damage = append(p.damage[max(len(p.damage)+1-maxDamage, 0):], text)
		p.Log("warning: only what is intact is shipped: %v", err)
	}
	p.damaged = true
	return nil
}

// plan returns the jobs by name, since a name's sessions share chunks and files.
func (p *pass) plan(ctx context.Context) (groups [][]*job, err error) {
	var held []store.SessionInfo
	for s, err := range p.st.Sessions(ctx, store.Query{}) {
		if err == nil {
			held = append(held, s)
		} else if err := p.tolerate(err); err != nil {
			return nil, err
		}
	}
	stats, err := statsOf(ctx, p.st)
	if err != nil {
		return nil, err
	}
	cursors, lost := p.journal.progress.cursors(held)
	// Otherwise the gaps are of sessions that never began, or that are in another copy of the store.
	if stats.Evicted.Chunks > 0 && lost > 0 {
		p.lostSessions, p.changed = lost, true
	}
	byName, forgotten := map[string][]*job{}, 0
	for i, c := range cursors {
		j := &job{cursor: c, info: &held[i]}
		if c == nil {
			forgotten++
		} else if j.info.Last > slices.Min(c.Through[:]) || j.written() > c.Counted || j.needsRow() {
			j.Done, j.source = false, newSource(p.journal.store, j.info)
			byName[j.info.Name] = append(byName[j.info.Name], j)
		}
	}
	if forgotten > 0 {
		p.Log("warning: skipped %s from so long ago that the archive no longer knows whether it has them; name another destination for this copy of the store", term.Count(forgotten, "session"))
	}
	groups = slices.Collect(maps.Values(byName))
	// The oldest go first, as they do in the ring.
	slices.SortFunc(groups, func(a, b []*job) int { return cmp.Compare(a[0].ID, b[0].ID) })
	return groups, nil
}

// held returns how many records of each sort the store holds.
func (j *job) held() [sorts]uint64 {
	s := j.info
	return [...]uint64{profileSort: s.Profiles, sampleSort: s.Samples, markerSort: s.Markers, counterSort: s.Counters, rawSort: s.RawBlocks}
}

// written returns how many records the session has ever had.
func (j *job) written() uint64 {
	all := j.info.Evicted
	for _, n := range j.held() {
		all += n
	}
	return all
}

// needsRow reports whether the session's latest row is out of date.
func (j *job) needsRow() bool {
	s := j.info
	// A backup closes the sessions that go on in the original. Only a crash takes records back.
	if s.Last < slices.Max(j.Through[:]) && s.Status != store.Crashed && j.Revision > 0 {
		return false
	}
	return s.Status != j.Status || s.Status != store.Live && s.End.After(j.End)
}

// ship adds the jobs of one name to the batch, and commits it whenever it is full.
func (p *pass) ship(ctx context.Context, jobs []*job) error {
	b := p.batch
	for _, shipSort := range []func(context.Context, *pass, []*job) error{
		reader[store.StoredProfile]{profileSort, p.st.Profiles, func(r *store.StoredProfile) store.Origin { return r.Origin }, b.addProfile}.ship,
		reader[store.TimedSample]{sampleSort, p.st.Samples, func(r *store.TimedSample) store.Origin { return r.Origin }, b.addSample}.ship,
		reader[store.Marker]{markerSort, p.st.Markers, func(r *store.Marker) store.Origin { return r.Origin }, b.addMarker}.ship,
		reader[store.CounterValue]{counterSort, p.st.Counters, func(r *store.CounterValue) store.Origin { return r.Origin }, b.addCounter}.ship,
		// Raw blocks have no table. They are counted, or they would pass for lost.
		reader[store.RawBlock]{rawSort, p.st.RawBlocks, func(r *store.RawBlock) store.Origin { return store.Origin{Session: r.Session, Index: r.Index} }, func(*job, *store.RawBlock) {}}.ship,
	} {
		if err := shipSort(ctx, p, jobs); err != nil {
			return err
		}
	}
	for _, j := range jobs {
		p.finish(j)
	}
	b.closeFiles()
	return p.commitIfFull(ctx)
}

// finish notes that a session has been read to its end.
func (p *pass) finish(j *job) {
	if j.needsRow() {
		j.Revision, j.Status, j.End = j.Revision+1, j.info.Status, j.info.End
		p.batch.addSession(j)
	}
	if written := j.written(); written > j.Counted {
		p.losses, j.Counted = append(p.losses, loss{j.info, written - j.Counted}), written
	}
	for s, through := range j.Through {
		j.Through[s] = max(through, j.info.Last)
	}
	if j.Done = j.Status != store.Live; j.Done && !j.info.Imported { // an import can be reopened
		j.Open = nil
	}
	p.changed = true
}

// A reader ships the records of one sort.
type reader[T any] struct {
	sort    sort
	records func(context.Context, store.Query) iter.Seq2[T, error]
	origin  func(*T) store.Origin
	add     func(*job, *T)
}

func (r reader[T]) ship(ctx context.Context, p *pass, jobs []*job) error {
	// One query serves many sessions, from the earliest of their cursors. New sessions get
	// their own, or each would have the others read from their start.
	fresh, begun := map[store.SessionID]*job{}, map[store.SessionID]*job{}
	for _, j := range jobs {
		switch through := j.Through[r.sort]; {
		case j.held()[r.sort] == 0 || through >= j.info.Last:
		case through == 0:
			fresh[j.ID] = j
		default:
			begun[j.ID] = j
		}
	}
	if err := r.read(ctx, p, begun); err != nil {
		return err
	}
	return r.read(ctx, p, fresh)
}

func (r reader[T]) read(ctx context.Context, p *pass, jobs map[store.SessionID]*job) error {
	if len(jobs) == 0 {
		return nil
	}
	q, from := store.Query{Sessions: slices.Collect(maps.Keys(jobs))}, map[store.SessionID]store.BlockIndex{}
	for id, j := range jobs {
		from[id] = j.Through[r.sort]
	}
	// Without After, the counter levels that a chunk repeats would come as if they were records.
	q.After = max(slices.Min(slices.Collect(maps.Values(from))), 1)
	var last store.BlockIndex
	for record, err := range r.records(ctx, q) {
		if err != nil {
			if err := p.tolerate(err); err != nil {
				return err
			}
			continue
		}
		at := r.origin(&record)
		j := jobs[at.Session]
		if at.Index <= from[at.Session] || at.Index > j.info.Last {
			continue
		}
		if at.Index != last { // events can share an index, and a cursor cannot stop between them
			if err := p.commitIfFull(ctx); err != nil {
				return err
			}
		}
		r.add(j, &record)
		last, j.Through[r.sort], p.changed = at.Index, at.Index, true
		j.Counted++
	}
	return nil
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
	// Said first, since it is better said twice than never.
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

func (p *pass) reportLosses() (records uint64) {
	for _, l := range p.losses {
		records += l.records
		cause := "evicted"
		if p.damaged {
			cause = "evicted or damaged"
		}
		p.Log("warning: session %v (%s): %s %s before being shipped", l.of.ID, l.of.Name, term.Count(l.records, "record"), cause)
	}
	if p.lostSessions > 0 {
		p.Log("warning: %s evicted or pruned before being shipped to the end", term.Count(p.lostSessions, "session"))
	}
	return records
}
