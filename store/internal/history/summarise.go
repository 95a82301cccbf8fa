package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// Bounds on the records that one step reads. Publishing takes longer than reading the least, and
// others wait for the most.
const minStepBytes, maxStepBytes = 256 << 10, 16 << 20

// summarising returns the task of making the summaries that are due.
func (s *step) summarising() task {
	// If nothing could be made smaller, more would take the room that writers need.
	if s.Summarise == NothingNew || s.set.Off || s.quota <= 0 || s.excess() > s.quota/8 {
		return nil
	}
	due := s.dueHoles()
	if len(due) == 0 {
		return nil
	}
	// One name's chunks come together, to make few files, and a session's in order.
	rank := func(c *catalog.Chunk) int {
		if s.atRisk[c.Number] {
			return 0
		}
		return 1
	}
	chunks := slices.SortedFunc(maps.Keys(due), func(a, b *catalog.Chunk) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Number, b.Number))
	})
	return func(ctx context.Context) error {
		batches := batches{byName: map[string]*batch{}, small: s.smallNames()}
		var read, made int64
		for _, c := range chunks {
			// About a third of what is made is left once it is joined and compressed.
			if made > 0 && (read >= maxStepBytes || made+batches.nameBytes() >= 2*maxFileBytes(s.limits.MaxBytes) || read >= minStepBytes && s.isLate()) {
				break
			}
			bytes, err := s.summariseChunk(ctx, c, due[c], batches)
			if err != nil && !errors.Is(err, model.ErrEvicted) && !errors.Is(err, model.ErrDamaged) {
				return err
			}
			read, made = read+int64(c.Synced.End), made+bytes
		}
		for _, name := range slices.Sorted(maps.Keys(batches.byName)) {
			if err := s.draft(batches.byName[name].w, 0, batches.byName[name].parts); err != nil {
				return err
			}
		}
		return nil
	}
}

// A batch is the new parts of one name, which will be one file.
type batch struct {
	w     *summary.Workspace
	parts []*summary.Part
	last  map[model.SessionID]*summary.Part
}

// batches are those of a step. Small names share one, which has no name.
type batches struct {
	byName map[string]*batch
	small  map[string]bool
}

func (b batches) nameFor(p *summary.Part) string {
	if b.small[p.Header.Name] {
		return ""
	}
	return p.Header.Name
}

// nameBytes returns what the names of the functions add to the parts.
func (b batches) nameBytes() (total int64) {
	for _, each := range b.byName {
		total += each.w.Names.Bytes() / 2 // they compress better
	}
	return total
}

// In a store of many names, those with so small a part of the budget get no files of their own,
// each of which would take a sync and a block.
const manyNames, ownFilesDivisor = 32, 512

func (s *step) smallNames() map[string]bool {
	bytes, small := map[string]int64{}, map[string]bool{}
	for _, parts := range s.cat.Sessions {
		name := string(parts.Outline().Name)
		for _, p := range parts {
			bytes[name] += bytesOf(p.Chunk, p.Counts.Total())
		}
	}
	for name := range bytes {
		small[name] = len(bytes) > manyNames && bytes[name] < max(s.limits.MaxBytes/ownFilesDivisor, 8*blockBytes)
	}
	return small
}

// summariseChunk adds a part for each hole to its batch, and returns their size.
func (s *step) summariseChunk(ctx context.Context, c *catalog.Chunk, holes []hole, batches batches) (made int64, err error) {
	synced, release, err := c.OpenSynced()
	if err != nil {
		return 0, err
	}
	defer release()
	var jobs []query.Job
	var ends []uint64
	for _, h := range holes {
		if !s.narrowToSynced(&h, synced) {
			continue
		}
		p, err := s.newPart(ctx, &h)
		if err != nil {
			return 0, err
		}
		name := batches.nameFor(p)
		if batches.byName[name] == nil {
			batches.byName[name] = &batch{w: summary.NewWorkspace(), last: map[model.SessionID]*summary.Part{}}
			made += blockBytes
		}
		jobs, ends = append(jobs, s.newJob(&h, p, batches.byName[name])), append(ends, h.end)
	}
	if err := query.Summarise(ctx, s.cat, synced, jobs); err != nil {
		return 0, err
	}
	for i, job := range jobs {
		p, b := job.Part, batches.byName[batches.nameFor(job.Part)]
		p.Counts.Raw = ends[i] - min(p.End(), ends[i]) // and those that could not be read
		b.parts, b.last[p.Session], made = append(b.parts, p), p, made+p.Bytes()
	}
	return made, nil
}

// narrowToSynced cuts a hole down to what survives power loss, and reports whether any is left.
func (s *step) narrowToSynced(h *hole, synced *catalog.Chunk) bool {
	if synced.Contents == h.Chunk.Contents {
		return true
	}
	part := synced.Part(h.parts.ID())
	if part == nil {
		return false
	}
	if last := record.IndexOf(synced.Number, part.Last); last < h.through {
		h.through, h.end, h.final = last, h.SessionHeader().Earlier+part.Counts.Total(), false
	}
	return h.final || h.after < h.through && h.first < h.end
}

func (s *step) newPart(ctx context.Context, h *hole) (*summary.Part, error) {
	described := s.cat.Describe(h.parts)
	p := &summary.Part{
		Session: described.ID, Header: described.Header, After: h.after, Through: h.through, Status: model.Live,
		Lifetime: index.Range{Min: described.Start.UnixNano(), Max: described.End.UnixNano()}, Written: h.Chunk.Written.UnixNano(),
	}
	if p.Header.Earlier = h.first; h.final {
		p.Status = described.Status
	}
	if h.final && (p.Status == model.Crashed || described.Exit != nil) {
		return p, s.Reports.Keep(ctx, s.cat, p)
	}
	return p, nil
}

func (s *step) newJob(h *hole, p *summary.Part, b *batch) query.Job {
	job := query.Job{Part: p, Workspace: b.w, Before: h.before, Bytes: h.bytes()}
	if last := b.last[p.Session]; last != nil && last.End() == h.first {
		job.Before = last
	}
	var open []model.Marker
	if job.Before != nil {
		open = summary.NewWorkspace().KeptMarkers(job.Before).Open
	}
	job.Builder = summary.NewBuilder(p, h.Chunk.Number, s.widthFor(h), open)
	return job
}

// widthFor returns the width of spans that would each stand for enough of a hole's records. They
// are widened later if they still cost too much.
func (s *step) widthFor(h *hole) time.Duration {
	if h.Times.Empty() {
		return summary.WidthFor(0)
	}
	enough := min(max(s.limits.MaxBytes/4096, 8<<10), 256<<10)
	wanted := float64(h.Times.Max-h.Times.Min) * float64(enough) / float64(max(bytesOf(h.Chunk, h.Counts.Total()), 1))
	if s.limits.MaxAge > 0 {
		wanted = min(wanted, float64(s.limits.Lifetime()/8)) // the next width is at most eight times as large
	}
	return summary.WidthFor(time.Duration(min(wanted, float64(chunkmgr.Limits{}.Lifetime()))))
}
