package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// draft brings parts to a level, and adds what is left of them to the step's files.
func (s *step) draft(w *summary.Workspace, level summary.Level, parts []*summary.Part) error {
	for _, p := range parts {
		if level == summary.Coarsest && !p.IsCrash() && !s.isPinned(p.Session) {
			s.forget(p)
		}
	}
	if parts = w.Rewrite(parts, s.policy(level)); len(parts) == 0 {
		return w.Err()
	}
	d, err := s.Source.Summaries.NewDraft(w, level, parts)
	s.drafts, s.changed = append(s.drafts, d), true
	return err
}

func (s *step) policy(level summary.Level) summary.Policy {
	if s.landmarks == nil { // before any rewriting changes the parts
		s.landmarks = s.set.Landmarks()
	}
	return summary.Policy{
		Level: level, MaxWidth: s.limits.MaxAge / 8, Present: func(n chunkmgr.Number) bool { return !s.isGone(n) },
		Pinned: s.isPinned, Landmarks: s.landmarks, Last: s.isLast,
	}
}

// isLast is [summary.Policy.Last].
func (s *step) isLast(p *summary.Part) bool {
	follows := func(other *summary.Part) bool { return other.Through > p.Through }
	return s.isGone(p.Through.Chunk()) && s.cat.Parts(p.Session) == nil && !slices.ContainsFunc(s.set.Sessions[p.Session], follows)
}

// forget notes that a part is being deleted.
func (s *step) forget(p *summary.Part) {
	var sessions idset.Set
	sessions.Add(uint64(p.Session))
	sessions.Union(p.Members)
	s.set.NoteLoss(p.Header.Name, sessions, p.Times.Union(p.Deleted))
}

// rewrite replaces files of one name by one at a level. keep, which may change a part, says
// whether it stays.
func (s *step) rewrite(files []*summary.File, level summary.Level, keep func(*summary.Workspace, *summary.Part) bool) error {
	w := summary.NewWorkspace()
	var parts []*summary.Part
	for _, f := range files {
		if err := f.Check(); errors.Is(err, model.ErrDamaged) {
			s.retire(f)
			return nil
		} else if err != nil {
			return err
		}
	}
	for _, f := range files {
		parts = append(parts, slices.DeleteFunc(slices.Clone(f.Parts), func(p *summary.Part) bool { return !keep(w, p) })...)
		s.set.Remove(f)
	}
	s.changed = true
	return s.draft(w, level, parts)
}

func keepAll(*summary.Workspace, *summary.Part) bool { return true }

// byName returns the sound files of each name, oldest first.
func (s *step) byName() (names [][]*summary.File) {
	files := map[string][]*summary.File{}
	for _, f := range s.set.Files {
		if f.Fault() == nil {
			files[f.Name] = append(files[f.Name], f)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		slices.SortStableFunc(files[name], compareAge)
		names = append(names, files[name])
	}
	return names
}

func compareAge(a, b *summary.File) int {
	return cmp.Or(cmp.Compare(a.Written.Max, b.Written.Max), cmp.Compare(a.Written.Min, b.Written.Min))
}

// mergeRatio is how many times larger a file may be than those after it, and still be merged with
// them. It bounds how often a byte is written again.
const mergeRatio = 4

// merging returns the task of joining small files, which repeat each other's function names.
func (s *step) merging() task {
	var runs [][]*summary.File
	for _, files := range s.byName() {
		if run := s.mergeable(files); run != nil {
			runs = append(runs, run)
		}
	}
	if len(runs) == 0 {
		return nil
	}
	return func(ctx context.Context) error {
		for _, run := range runs {
			if err := cmp.Or(ctx.Err(), s.rewrite(run, run[0].Level, keepAll)); err != nil || s.isFull() {
				return err
			}
		}
		return nil
	}
}

// mergeable returns the newest run of files that are worth joining, or nil.
func (s *step) mergeable(files []*summary.File) []*summary.File {
	limit := maxFileBytes(s.limits.MaxBytes)
	for end := len(files); end > 1; end-- {
		first, bytes, values := end-1, files[end-1].Bytes, files[end-1].Bytes-files[end-1].NameBytes()
		for ; first > 0; first-- {
			older := files[first-1]
			// In a small budget, one program's names alone may be larger than a file should be.
			values += older.Bytes - older.NameBytes()
			tooLarge := values > limit || older.Bytes+bytes > max(limit, s.quota/4)
			if older.Level != files[first].Level || older.Bytes > mergeRatio*onDisk(bytes) || tooLarge {
				break
			}
			bytes += older.Bytes
		}
		if first < end-1 {
			return files[first:end]
		}
	}
	return nil
}

// regrouping returns the task of merging alike crashes in the coarsest files, which would otherwise be
// deleted next. They may be in two files, or one may have been the latest of its cause until now.
func (s *step) regrouping() task {
	policy := s.policy(summary.Coarsest)
	for _, files := range s.byName() {
		holders := map[summary.Likeness]*summary.File{}
		for _, f := range files {
			for _, p := range f.Parts {
				key, merges := policy.LikenessOf(p)
				if !merges || f.Level != summary.Coarsest {
					continue
				}
				if other := holders[key]; other != nil {
					return func(context.Context) error {
						return s.rewrite(slices.Compact([]*summary.File{other, f}), summary.Coarsest, keepAll)
					}
				}
				holders[key] = f
			}
		}
	}
	return nil
}
