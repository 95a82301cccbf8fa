package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/store/internal/summary"
)

// maxFiles bounds the manifest, and the files that a query opens.
const maxFiles = 4096

// smallNameDivisor is the part of the quota below which names have one share between them.
const smallNameDivisor = 64

// A share is the files that compete for the quota as one.
type share struct {
	bytes int64
	files []*summary.File // those that can be made smaller, oldest first
}

// fitting returns the task of bringing the summaries within their quota. It takes from the name
// that has the most.
func (s *step) fitting() task {
	excess, tooMany := s.excess(), len(s.set.Files)-maxFiles
	if excess <= 0 && tooMany <= 0 {
		return nil
	}
	if lossless := s.merging(); lossless != nil {
		return lossless
	}
	if keepsCounts := s.regrouping(); keepsCounts != nil {
		return keepsCounts
	}
	shares := s.shares()
	if len(shares) == 0 {
		return nil // all is pinned, or as coarse as it can be while its records exist
	}
	return func(ctx context.Context) error {
		for (excess > 0 || tooMany > 0) && len(shares) > 0 && !s.isFull() {
			largest := slices.MaxFunc(shares, func(a, b *share) int { return cmp.Compare(a.bytes, b.bytes) })
			f, level := s.nextToShrink(largest)
			before, drafts := s.draftBytes(), len(s.drafts)
			if err := cmp.Or(ctx.Err(), s.shrink(f, level)); err != nil {
				return err
			}
			saved := onDisk(f.Bytes) - (s.draftBytes() - before)
			excess, tooMany, largest.bytes = excess-saved, tooMany-1+len(s.drafts)-drafts, largest.bytes-saved
			largest.files = slices.DeleteFunc(largest.files, func(other *summary.File) bool { return other == f })
			// What is left of the share is judged afresh, beside the file that has just been made.
			if len(largest.files) == 0 || len(s.drafts) > drafts && !slices.ContainsFunc(largest.files, func(other *summary.File) bool { return other.Level <= f.Level }) {
				break
			}
		}
		return nil
	}
}

// excess returns by how much the files are over their quota.
func (s *step) excess() int64 {
	total := -s.quota
	for _, f := range s.set.Files {
		total += onDisk(f.Bytes)
	}
	return total
}

func (s *step) shares() []*share {
	common := &share{}
	all := []*share{common}
	for _, files := range s.byName() {
		own := &share{files: slices.DeleteFunc(slices.Clone(files), func(f *summary.File) bool { return !s.canShrink(f) })}
		for _, f := range files {
			own.bytes += onDisk(f.Bytes)
		}
		if own.bytes > max(s.quota/smallNameDivisor, blockBytes) {
			all = append(all, own)
		} else {
			common.bytes, common.files = common.bytes+own.bytes, append(common.files, own.files...)
		}
	}
	slices.SortStableFunc(common.files, compareAge)
	return slices.DeleteFunc(all, func(sh *share) bool { return len(sh.files) == 0 })
}

// canShrink reports whether a file has a further level to go to. The last ones delete, and so
// wait until the records are gone, which would only be summarised again. A crash need not wait
// for the first of them, which keeps its part. If it did, a crash loop would stop all summarising.
func (s *step) canShrink(f *summary.File) bool {
	if !slices.ContainsFunc(f.Parts, func(p *summary.Part) bool { return !s.isPinned(p.Session) }) {
		return false
	}
	switch f.Level {
	case summary.Coarsest:
		return s.isOnlyCopy(f) && s.crashesCrowd()
	case summary.Coarsest - 1:
		return !slices.ContainsFunc(f.Parts, func(p *summary.Part) bool { return !p.IsCrash() && !s.isPinned(p.Session) && s.hasDetail(p) })
	default:
		return true
	}
}

// crashesCrowd reports whether the files that have only crashes take over half of the quota. Until then
// they stay, or the summaries of records that still exist would push them out.
func (s *step) crashesCrowd() bool {
	var total int64
	for _, f := range s.set.Files {
		if f.Level == summary.Coarsest {
			total += onDisk(f.Bytes)
		}
	}
	return total > s.quota/2
}

// isOnlyCopy reports whether all the records of a file are gone, but for pinned ones.
func (s *step) isOnlyCopy(f *summary.File) bool {
	return !slices.ContainsFunc(f.Parts, func(p *summary.Part) bool { return !s.isPinned(p.Session) && s.hasDetail(p) })
}

// hasDetail reports whether any chunk that a part covers is still there.
func (s *step) hasDetail(p *summary.Part) bool {
	for _, d := range s.cat.Parts(p.Session) {
		if p.After.Chunk() <= d.Chunk.Number && d.Chunk.Number <= p.Through.Chunk() {
			return true
		}
	}
	return !s.isGone(p.Through.Chunk())
}

// deleted is the level of a file that is no more.
const deleted = summary.Coarsest + 1

// nextToShrink returns the oldest of the finest files, and the level to bring it to.
func (s *step) nextToShrink(sh *share) (*summary.File, summary.Level) {
	var crashes []*summary.File
	var crashBytes int64
	for _, f := range sh.files {
		if f.Level == summary.Coarsest {
			crashes, crashBytes = append(crashes, f), crashBytes+onDisk(f.Bytes)
		}
	}
	if crashBytes > sh.bytes/4*3 { // or a crash loop would leave no other history
		return crashes[0], deleted
	}
	finest := slices.MinFunc(sh.files, func(a, b *summary.File) int { return cmp.Compare(a.Level, b.Level) })
	// It goes straight to the level of its name's other files, to be merged with them.
	level, alone := summary.Coarsest-1, true
	for _, f := range s.set.Files {
		if f != finest && f.Name == finest.Name {
			level, alone = min(level, f.Level), false
		}
	}
	switch {
	case alone && finest.Bytes <= blockBytes && s.isOnlyCopy(finest): // it takes a block at any level
		return finest, max(finest.Level+1, summary.Coarsest)
	case alone:
		return finest, finest.Level + 1
	}
	return finest, max(level, finest.Level+1)
}

func (s *step) shrink(f *summary.File, level summary.Level) error {
	if level < deleted {
		return s.rewrite([]*summary.File{f}, level, keepAll)
	}
	// Reports go before the counts do.
	hasWords := slices.ContainsFunc(f.Parts, func(p *summary.Part) bool { return p.HasLastWords() && !s.isPinned(p.Session) })
	return s.rewrite([]*summary.File{f}, summary.Coarsest, func(_ *summary.Workspace, p *summary.Part) bool {
		switch {
		case s.isPinned(p.Session):
		case hasWords:
			p.DropLastWords()
		default:
			s.forget(p)
			return false
		}
		return true
	})
}

// hasAllDetail reports whether a file could be made again from the chunks.
func (s *step) hasAllDetail(f *summary.File) bool {
	for n := range f.Chunks.All() {
		if c := s.cat.Chunk(chunkmgr.Number(n)); c == nil || s.cat.Damage.Files[c.Path] {
			return false
		}
	}
	return true
}
