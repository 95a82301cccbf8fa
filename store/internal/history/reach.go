package history

import (
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// A holding is what the store has of one name, as detail or as summaries.
type holding struct {
	bytes int64
	times index.Range
}

func (h *holding) add(bytes int64, times index.Range) {
	if h.bytes == 0 {
		h.times = index.NoTime()
	}
	h.bytes, h.times = h.bytes+max(bytes, 1), h.times.Union(times)
}

func (h holding) oldest() time.Time {
	if h.bytes == 0 || h.times.Empty() {
		return time.Time{}
	}
	return clock.Time(h.times.Min)
}

// minRateTime is the least time over which a rate means something.
const minRateTime = time.Minute

// lasts returns how long it takes to fill so many bytes at the holding's rate, or 0.
func (h holding) lasts(bytes int64, maxAge time.Duration) time.Duration {
	if h.bytes == 0 || h.times.Empty() || h.times.Max-h.times.Min < int64(minRateTime) {
		return 0
	}
	const century = 100 * 365 * 24 * time.Hour
	if maxAge == 0 {
		maxAge = century
	}
	return time.Duration(min(float64(h.times.Max-h.times.Min)*float64(bytes)/float64(h.bytes), float64(maxAge)))
}

// Reach answers [store.Store.Reach].
func Reach(cat *catalog.Catalog) ([]model.Reach, error) {
	set, err := cat.Summaries()
	if err != nil {
		return nil, err
	}
	all, summaryBytes := holdings(cat, set)
	// If all go on writing, they end with equal shares.
	limits, names := cat.Listing.Limits, max(int64(len(all)), 1)
	room := cat.Listing.Room() + summaryBytes
	for _, c := range cat.Chunks {
		room += c.DiskBytes
	}
	forSummaries := quota(cat, limits.MaxBytes)
	if set.Off {
		forSummaries = summaryBytes
	}
	var reaches []model.Reach
	for _, name := range slices.Sorted(maps.Keys(all)) {
		detail, summaries := all[name][0], all[name][1]
		r := model.Reach{
			Name: name, Detail: detail.oldest(), Summaries: summaries.oldest(), DetailBytes: detail.bytes, SummaryBytes: summaries.bytes,
			DetailLasts: detail.lasts(max(room-forSummaries, 0)/names, limits.MaxAge),
		}
		if !set.Off {
			r.SummariesLast = summaries.lasts(forSummaries/names, limits.MaxAge)
		}
		reaches = append(reaches, r)
	}
	return reaches, cat.Damage.Err()
}

// holdings returns the detail and the summaries of each name, and the size of all summaries.
func holdings(cat *catalog.Catalog, set *summary.Set) (all map[string]*[2]holding, summaryBytes int64) {
	all = map[string]*[2]holding{}
	of := func(name string) *[2]holding {
		if all[name] == nil {
			all[name] = &[2]holding{}
		}
		return all[name]
	}
	for _, parts := range cat.Sessions {
		detail := &of(string(parts.Outline().Name))[0]
		for _, p := range parts {
			detail.add(bytesOf(p.Chunk, p.Counts.Total()), p.Times)
		}
	}
	for _, f := range set.Files {
		summaryBytes += onDisk(f.Bytes)
		for _, p := range f.Parts {
			times := index.NoTime()
			for _, span := range p.Spans {
				times = times.Union(span.Times())
			}
			if !f.Damaged && !cat.State.Pruned.Has(uint64(p.Session)) {
				of(p.Header.Name)[1].add(onDisk(f.Bytes)/int64(len(f.Parts)), times)
			}
		}
	}
	return all, summaryBytes
}
