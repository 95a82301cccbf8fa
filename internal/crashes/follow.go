package crashes

import (
	"context"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

// A Crash is one crash, as a follower is told of it.
type Crash struct {
	Time    time.Time       `json:"time"`
	Session store.SessionID `json:"session"`
	Name    string          `json:"name"`
	Version string          `json:"version,omitempty"`
	store.Ending
	// FirstOfItsKind says that the store knew of no crash with its signature.
	FirstOfItsKind bool `json:"first_of_its_kind"`
}

const pollInterval = 500 * time.Millisecond

// Follow emits each selected crash that happens from now on, or from the start of the window if that is
// given, until ctx ends. It closes src's View, which would keep the disk space of evicted chunks.
func Follow(ctx context.Context, src question.Source, emit func(Crash) error) error {
	f := follower{src: src, emit: emit, signatures: map[string]bool{}, ended: map[store.SessionID]bool{}}
	err := f.start(ctx)
	for src.View.Close(); err == nil; {
		if err = sys.Sleep(ctx, pollInterval); err == nil {
			err = f.poll(ctx)
		}
	}
	return err
}

type follower struct {
	src        question.Source
	emit       func(Crash) error
	signatures map[string]bool
	// ended has the sessions that are over, and whether they have been dealt with. Each waits for one
	// more poll, since whoever ran its process may still add to its report.
	ended  map[store.SessionID]bool
	warned string
}

func (f *follower) start(ctx context.Context) error {
	past, err := List(ctx, f.src.View, store.Query{})
	if err := f.tolerate(err); err != nil {
		return err
	}
	for _, e := range past {
		if since := f.src.Query.Since; since.IsZero() || e.Merged || e.Last.Before(since) {
			f.signatures[e.Signature], f.ended[e.Session] = true, true
		}
	}
	return nil
}

func (f *follower) poll(ctx context.Context) error {
	view, err := f.src.Store.View(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	q := f.src.Query
	q.Summaries.Use = store.WhereEvicted
	sessions, err := analysis.Collect(view.Sessions(ctx, q))
	if err := f.tolerate(err); err != nil {
		return err
	}
	q.Sessions = nil
	for _, s := range sessions {
		done, seen := f.ended[s.ID]
		if done || s.Merged > 0 || s.Status != store.Crashed && s.Exit == nil {
			continue
		}
		if f.ended[s.ID] = seen; seen {
			q.Sessions = append(q.Sessions, s.ID)
		}
	}
	if len(q.Sessions) == 0 {
		return nil
	}
	crashes, err := List(ctx, view, q)
	for _, e := range crashes {
		if err := f.emit(Crash{e.Last, e.Session, e.Name, e.Labels[versionLabel], e.Ending, !f.signatures[e.Signature]}); err != nil {
			return err
		}
		f.signatures[e.Signature] = true
	}
	return f.tolerate(err)
}

// tolerate tells of each damage once, since every poll meets it again.
func (f *follower) tolerate(err error) error {
	return analysis.Tolerate(err, func(damage error) {
		if damage.Error() != f.warned {
			f.warned = damage.Error()
			f.src.Warnf("%v", damage)
		}
	})
}
