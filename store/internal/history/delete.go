package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// mending returns the task of taking damaged files out of use, so that what is left of their
// records is summarised again.
func (s *step) mending() task {
	var damaged, hopeless []*summary.File
	for _, f := range s.set.Files {
		switch {
		case !f.Damaged && s.isDamaged(f):
			damaged = append(damaged, f)
		case f.Damaged && (s.DropDamaged || f.Sessions.Meets(s.cat.State.Pruned) || s.hasExpired(f.Written.Max)):
			hopeless = append(hopeless, f)
		}
	}
	if len(damaged)+len(hopeless) == 0 && s.set.Lost == nil {
		return nil
	}
	return func(context.Context) error {
		for _, f := range damaged {
			s.retire(f)
		}
		for _, f := range hopeless {
			s.set.Remove(f)
			s.set.NoteLoss(f.Name, f.Sessions, f.Lifetime)
		}
		s.changed = true
		return nil
	}
}

// isDamaged reads a whole file only on request, or once before it becomes the only copy.
func (s *step) isDamaged(f *summary.File) bool {
	atRisk := func(n uint64) bool { return s.atRisk[chunkmgr.Number(n)] }
	if f.Fault() != nil || !s.CheckAll && (s.checked[f.ID] || !slices.ContainsFunc(slices.Collect(f.Chunks.All()), atRisk)) {
		return f.Fault() != nil
	}
	if s.checked == nil || len(s.checked) > maxFiles {
		s.checked = map[string]bool{}
	}
	err := f.Check()
	s.checked[f.ID] = err == nil
	return errors.Is(err, model.ErrDamaged)
}

// retire takes a damaged file out of use. If it was the only copy of something, it stays, and
// answers say what they lack.
func (s *step) retire(f *summary.File) {
	if s.changed = true; s.hasAllDetail(f) {
		s.set.Remove(f)
	} else {
		s.set.MarkDamaged(f)
	}
}

// deleting returns the task of deleting what has been pruned, or has expired.
func (s *step) deleting() task {
	files := slices.DeleteFunc(slices.Clone(s.set.Files), func(f *summary.File) bool {
		return f.Fault() != nil || !slices.ContainsFunc(f.Parts, s.hasDoomed)
	})
	if len(files)+len(s.Discarded) == 0 {
		return nil
	}
	return func(ctx context.Context) error {
		s.forgetDiscarded()
		for _, f := range files {
			if err := cmp.Or(ctx.Err(), s.rewrite([]*summary.File{f}, f.Level, s.deleteDoomed)); err != nil || s.isFull() {
				return err
			}
		}
		return nil
	}
}

// forgetDiscarded notes the records that went on request with no summary, so that they do not
// pass for an accident.
func (s *step) forgetDiscarded() {
	for _, c := range s.Discarded {
		for i := range c.Contents.Sessions {
			p := c.PartAt(i)
			if id := model.SessionID(p.ID); !s.cat.State.Pruned.Has(uint64(id)) && s.set.Sessions[id] == nil {
				var session idset.Set
				session.Add(uint64(id))
				s.set.NoteLoss(p.SessionHeader().Name, session, p.Times)
			}
		}
		s.changed = true
	}
}

// hasExpired reports whether what was written at a time is past the maximum age. If not, the
// keeper remembers when it will be.
func (s *step) hasExpired(written int64) bool {
	if s.limits.MaxAge == 0 {
		return false
	}
	expiry := time.Unix(0, written).Add(s.limits.MaxAge)
	if time.Now().After(expiry) {
		return true
	}
	if s.expiry.IsZero() || expiry.Before(s.expiry) {
		s.expiry = expiry
	}
	return false
}

func (s *step) isBefore(latest int64) bool {
	return !s.DeleteBefore.IsZero() && time.Unix(0, latest).Before(s.DeleteBefore)
}

// A summary is deleted along with its records, and not before them.
func (s *step) isDoomedSpan(span *summary.Span) bool {
	return (s.hasExpired(span.Written) || s.isBefore(span.Times().Max)) &&
		slices.ContainsFunc(span.Sources, func(from summary.Source) bool { return s.isGone(from.Chunk) })
}

func (s *step) isDoomedPart(p *summary.Part) bool {
	latest := p.Times.Union(p.Deleted)
	if latest.Empty() || p.Counts.Raw > 0 {
		latest.Max = max(latest.Max, p.Written)
	}
	return (s.hasExpired(p.Written) || s.isBefore(latest.Max)) && !s.hasDetail(p)
}

func (s *step) hasDoomed(p *summary.Part) bool {
	return s.cat.State.Pruned.Has(uint64(p.Session)) || !s.isPinned(p.Session) && (s.isDoomedPart(p) || slices.ContainsFunc(p.Spans, s.isDoomedSpan))
}

// deleteDoomed reports whether anything is left of the part.
func (s *step) deleteDoomed(w *summary.Workspace, p *summary.Part) bool {
	switch {
	case !s.hasDoomed(p):
	case s.cat.State.Pruned.Has(uint64(p.Session)):
		return false
	case s.isDoomedPart(p):
		s.forget(p)
		return false
	default:
		w.DeleteSpans(p, s.isDoomedSpan)
	}
	return true
}
