package history

import (
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// A hole is a run of one session's records in one chunk that no summary covers.
type hole struct {
	*catalog.Part
	parts          catalog.Parts // all of the session's
	after, through model.BlockIndex
	first, end     uint64        // how many records the session has before it, and up to its end
	before         *summary.Part // the one that it follows on from, or nil
	final          bool          // the session ends with it, and no summary says so yet
}

// bytes returns about what the records take.
func (h *hole) bytes() int64 { return bytesOf(h.Chunk, h.end-h.first) }

// bytesOf returns about what so many of a chunk's records take.
func bytesOf(c *catalog.Chunk, records uint64) int64 {
	return int64(float64(c.Contents.End) * float64(records) / float64(max(c.Records(), 1)))
}

// firstHole returns the first in one part of a session, and reports whether there is any.
func firstHole(parts catalog.Parts, p *catalog.Part, summaries []*summary.Part) (hole, bool) {
	earlier, last := p.SessionHeader().Earlier, record.IndexOf(p.Chunk.Number, p.Last)
	h := hole{Part: p, parts: parts, after: record.IndexOf(p.Chunk.Number, 0), through: last, first: earlier, end: earlier + p.Counts.Total()}
	for _, known := range summaries {
		switch {
		case known.Through > last && known.After <= h.after:
			return h, false
		case known.After > h.after && known.After <= last && known.Header.Earlier > h.first:
			h.through, h.end = known.After, known.Header.Earlier
			return h, true
		case known.After <= last && known.Through > h.after:
			h.after, h.first = known.Through, known.End()
		}
		if known.After <= last && known.End() == h.first {
			h.before = known
		}
	}
	if p == parts.Last() && (len(summaries) == 0 || summaries[len(summaries)-1].Through <= last) {
		status := parts.Outline().Status
		h.final = status != model.Live && (h.first < h.end || len(summaries) == 0 || summaries[len(summaries)-1].Status != status)
	}
	return h, h.after <= h.through && (h.final || h.first < h.end && h.after < h.through)
}

// A summary of less than this would cost too much beside its records, and save no time.
const (
	worthwhileBytes    = 32 << 10
	worthwhileProfiles = 16
	worthwhileEvents   = 1000
	worthwhileCrashes  = 16
)

// manyProfiles are worth a summary however well they compress, or a year of small sessions would have none.
const manyProfiles = 64

// WorthwhileTail is how much of a chunk that is still being written is worth a summary.
const WorthwhileTail = 1 << 20

// reportDelay is how long a crash's report may still be added to, by whoever ran the process.
const reportDelay = 2 * time.Second

// dueHoles returns the holes to fill now. Where one of a session's is due, so are those before it.
func (s *step) dueHoles() map[*catalog.Chunk][]hole {
	due := map[*catalog.Chunk][]hole{}
	add := func(holes []hole) {
		for _, h := range holes {
			due[h.Chunk] = append(due[h.Chunk], h)
		}
	}
	var crashes [][]hole
	for _, parts := range s.cat.Sessions {
		holes := s.holesOf(parts)
		if len(holes) == 0 {
			continue
		}
		count := 0
		for i, h := range holes {
			if s.atRisk[h.Chunk.Number] {
				count = i + 1
			}
		}
		last := holes[len(holes)-1]
		switch {
		case s.Summarise == Worthwhile && s.isWorthwhile(holes):
			count = len(holes)
		case count == 0 && last.final && (parts.Outline().Status == model.Crashed || parts.Outline().Exit != nil):
			crashes = append(crashes, holes)
		}
		add(holes[:count])
	}
	// A crash loop has only the rounds at its starts. Summaries spare "crashes" from reading every report.
	for _, holes := range crashes {
		if len(crashes) >= worthwhileCrashes {
			add(holes)
		}
	}
	return due
}

// holesOf returns the holes of a session, but for those that are better left for later.
func (s *step) holesOf(parts catalog.Parts) (holes []hole) {
	summaries := s.set.Sessions[parts.ID()]
	for i := range parts {
		c := parts[i].Chunk
		h, found := firstHole(parts, &parts[i], summaries)
		switch {
		case !found, c.Synced.End <= h.after.Offset() && !h.final, s.hasExpired(c.Written.UnixNano()) && !s.isPinned(parts.ID()):
			continue
		case s.atRisk[c.Number]:
		case s.cat.Damage.Files[c.Path], c.State != chunkmgr.Live && c.Synced != c.Published,
			c.State == chunkmgr.Live && !h.Ended && int64(c.Synced.End)-int64(h.after.Offset()) < WorthwhileTail,
			c.State == chunkmgr.Crashed && time.Since(c.Written).Abs() < reportDelay:
			continue
		}
		holes = append(holes, h)
	}
	return holes
}

func (s *step) isWorthwhile(holes []hole) bool {
	var bytes int64
	var profiles, events uint64
	for _, h := range holes {
		records := h.end - h.first
		bytes += h.bytes()
		profiles += min(h.Counts.Profiles, records)
		events += min(h.Counts.Samples+h.Counts.Markers+h.Counts.Counters, records)
	}
	// The end of a summarised session settles its last snapshots, and spares queries its chunk.
	// An import may end many times in one chunk, as each file is added to it.
	first := &holes[0]
	ends := first.before != nil && len(first.before.Spans) > 0 && (!first.SessionHeader().Imported || first.before.Through.Chunk() != first.Chunk.Number) &&
		slices.ContainsFunc(holes, func(h hole) bool { return h.final })
	return ends || profiles >= manyProfiles || bytes >= worthwhileBytes && (profiles >= worthwhileProfiles || events >= worthwhileEvents)
}
