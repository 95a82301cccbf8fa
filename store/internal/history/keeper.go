// Package history keeps a store's summaries in step with its chunks: it makes them ahead of
// eviction, merges and coarsens them, and deletes them. docs/retention.md has the rules.
package history

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/endings"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// quota returns the part of a budget that summaries and kept records may take. They leave half
// of what is not pinned, and what the smallest store needs for itself.
func quota(cat *catalog.Catalog, maxBytes int64) int64 {
	return max(min(maxBytes/4, (maxBytes-cat.PinnedBytes()-224<<10)/2), 0)
}

// Reserve returns the part of a budget that stays free, so that summaries can be written before
// what they replace is deleted.
func Reserve(maxBytes int64) int64 { return min((maxBytes-chunkmgr.MinMaxBytes)/32, 2<<20) }

// maxFileBytes returns the size up to which files are merged.
func maxFileBytes(maxBytes int64) int64 { return min(max(maxBytes/64, 16<<10), 768<<10) }

// Backlog returns how much a process may write between two rounds.
func Backlog(maxBytes int64) int64 { return maxBytes / 16 }

// horizon returns how far ahead of eviction summaries are made: a backlog, the largest chunk
// after it, and the next one, which is created early.
func horizon(maxBytes int64) int64 { return maxBytes / 5 }

// HasRoom reports whether no chunk is near eviction, even after a write of some size.
func HasRoom(l *chunkmgr.Listing, incoming int64) bool {
	return l.Room() >= horizon(l.MaxBytes)+incoming
}

// A Keeper changes the summaries of one store. Those of several processes may work at once.
type Keeper struct {
	Source  *catalog.Source
	Reports endings.Reports
	// Importing returns the sessions that are kept whole while they are written.
	Importing func() idset.Set

	mu      sync.Mutex      // held for a step, and guards the fields below
	checked map[string]bool // the files that were read whole, and found sound
	expiry  time.Time       // when the next summary expires, or zero
}

// A Reason says which records a round summarises.
type Reason uint8

// Each takes in those before it.
const (
	NothingNew Reason = iota
	AtRisk            // they are soon to be evicted
	Worthwhile        // their summary makes queries faster, and is small beside them
)

// A Plan says what a round is to do, besides keeping the summaries within the store's limits.
type Plan struct {
	Summarise Reason
	// Incoming is the size of a write that is about to be made.
	Incoming int64
	// Deadline, unless it is zero, is when no further step or chunk is begun.
	Deadline time.Time
	// Limits apply as well as the stored ones, unless they are zero.
	Limits chunkmgr.Limits

	// Discarded are chunks that have just been evicted on request.
	Discarded []*catalog.Chunk
	// DeleteBefore deletes the summaries of evicted records that are all from before it.
	DeleteBefore time.Time
	// CheckAll reads every file, to find those that are damaged, and DropDamaged gives those up.
	CheckAll, DropDamaged bool
}

func (p *Plan) isLate() bool { return !p.Deadline.IsZero() && time.Now().After(p.Deadline) }

// Round takes steps until there is nothing left to do. Each is published whole or not at all.
func (k *Keeper) Round(ctx context.Context, plan Plan) error {
	// However slow the machine, a program that always dies young must keep ahead of eviction.
	const leastSteps = 2
	for more, n := true, 0; more && (!plan.isLate() || plan.Summarise == AtRisk && n < leastSteps); n++ {
		var err error
		if more, err = k.step(ctx, &plan); errors.Is(err, summary.ErrOvertaken) {
			more = true
		} else if err != nil {
			return err
		}
	}
	return nil
}

// HasExpired reports whether a summary has passed the maximum age since the last round.
func (k *Keeper) HasExpired() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return !k.expiry.IsZero() && time.Now().After(k.expiry)
}

// SetOff stops or resumes the making of summaries.
func (k *Keeper) SetOff(off bool) error {
	for {
		set, err := k.Source.Summaries.Load()
		if err != nil {
			return err
		}
		if set.Off != off {
			set.Off = off
			err = k.Source.Summaries.Publish(set, nil, nil)
		}
		if set.Close(); !errors.Is(err, summary.ErrOvertaken) {
			return err
		}
	}
}

// A step is one change to the summaries.
type step struct {
	*Keeper
	*Plan
	cat        *catalog.Catalog
	set        *summary.Set
	limits     chunkmgr.Limits
	quota      int64 // for the files of summaries: what the kept traces leave
	traceQuota int64
	atRisk     map[chunkmgr.Number]bool
	untraced   summary.Untraced

	landmarks map[model.SessionID]bool // nil until they are needed

	drafts  []summary.Draft
	changed bool // the manifest differs from the one that was loaded
}

// A task is the work of a step. Finding it changes nothing, and so needs no lock.
type task func(context.Context) error

// step does the most urgent task, and reports whether there was one.
func (k *Keeper) step(ctx context.Context, plan *Plan) (worked bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s := &step{Keeper: k, Plan: plan}
	if s.cat, err = k.Source.Load(ctx); err != nil {
		return false, err
	}
	defer s.cat.Close()
	if s.set, err = s.cat.Summaries(); err != nil {
		return false, err
	}
	for _, f := range s.set.Files {
		if errors.Is(f.Fault(), fs.ErrPermission) { // it is sound for all that is known
			return false, f.Fault()
		}
	}
	s.applyLimits()
	s.untraced = s.cat.Untraced(s.set)
	k.expiry = time.Time{}
	for _, find := range []func() task{s.mending, s.deleting, s.keepingTraces, s.fitting, s.summarising, s.merging, s.noting} {
		if work := find(); work != nil {
			if err := s.do(ctx, work); err != nil || s.changed {
				return s.changed, err
			}
		}
	}
	return false, nil
}

func (s *step) do(ctx context.Context, work task) error {
	unlock, err := s.Source.Summaries.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if !s.set.IsCurrent() {
		return summary.ErrOvertaken
	}
	if err := work(ctx); err != nil || !s.changed {
		return err
	}
	return s.publish()
}

func (s *step) applyLimits() {
	stored := s.cat.Listing.Limits
	s.limits = chunkmgr.Limits{MaxBytes: min(stored.MaxBytes, cmp.Or(s.Limits.MaxBytes, stored.MaxBytes)), MaxAge: cmp.Or(s.Limits.MaxAge, stored.MaxAge)}
	if stored.MaxAge > 0 {
		s.limits.MaxAge = min(s.limits.MaxAge, stored.MaxAge)
	}
	s.quota = quota(s.cat, s.limits.MaxBytes)
	s.traceQuota = s.quota / traceShare
	for _, e := range s.set.Traces {
		s.quota -= onDisk(e.Bytes)
	}
	kept := s.Importing()
	kept.Union(s.cat.State.Pinned)
	growth := stored.MaxBytes - s.limits.MaxBytes + horizon(s.limits.MaxBytes) + s.Incoming
	s.atRisk = s.Source.Chunks.AtRisk(s.cat.Listing, growth, func(n chunkmgr.Number) bool {
		c := s.cat.Chunk(n)
		return c != nil && c.HoldsAny(kept)
	})
}

// noting returns the task of recording which chunks have gone, for sessions to say when and why.
func (s *step) noting() task {
	if len(s.set.Entries) == 0 || !s.set.Present.Meets(s.cat.State.Retired) {
		return nil
	}
	return func(context.Context) error {
		s.changed = true
		return nil
	}
}

func (s *step) publish() error {
	s.set.Untraced = s.untraced
	var discarded idset.Set
	for _, c := range s.Discarded {
		discarded.Add(uint64(c.Number))
	}
	present, seen := s.cat.Seen()
	s.set.Seen = seen
	s.set.NoteEvictions(present, s.cat.State.Retired, discarded, time.Now().UnixNano())

	// Drafts that fit the reserve evict nothing until they are published, which their own records may be.
	beyondReserve := func() error { return s.makeRoom(Reserve(s.cat.Listing.MaxBytes)) }
	if err := s.Source.Summaries.Publish(s.set, s.drafts, beyondReserve); err != nil {
		return err
	}
	s.Discarded = nil
	return s.makeRoom(0)
}

// makeRoom evicts until the store is at most so far over its budget.
func (s *step) makeRoom(overdraft int64) error {
	l, err := s.Source.Chunks.List()
	if err == nil && l.Room() < -overdraft {
		_, err = s.Source.Chunks.MakeRoom(-overdraft)
	}
	return err
}

func (s *step) draftBytes() (total int64) {
	for _, d := range s.drafts {
		total += onDisk(d.Bytes)
	}
	return total
}

// isFull reports whether the step has written as much as there is room for.
func (s *step) isFull() bool { return s.draftBytes() >= maxFileBytes(s.limits.MaxBytes) }

const blockBytes = 4096

// onDisk returns what a file of a size takes on most file systems.
func onDisk(size int64) int64 { return (size + blockBytes - 1) / blockBytes * blockBytes }

// isGone reports whether a chunk that a summary names has been evicted.
func (s *step) isGone(n chunkmgr.Number) bool { return n == 0 || s.cat.State.Retired.Has(uint64(n)) }

func (s *step) isPinned(id model.SessionID) bool { return s.cat.State.Pinned.Has(uint64(id)) }
