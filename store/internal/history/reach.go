package history

import (
	"cmp"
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
	grows bool // the name has been written to lately

	// unbroken is the detail since the last that was evicted, or nil. It gives the rate, since a pinned
	// session or a crash may be far older than the rest.
	unbroken *holding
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
	if h.unbroken != nil {
		if d := h.unbroken.lasts(bytes, maxAge); d > 0 {
			return d
		}
	}
	if h.bytes == 0 || h.times.Empty() || h.times.Max-h.times.Min < int64(minRateTime) {
		return 0
	}
	const century = 100 * 365 * 24 * time.Hour
	if maxAge == 0 {
		maxAge = century
	}
	return time.Duration(min(float64(h.times.Max-h.times.Min)*float64(bytes)/float64(h.bytes), float64(maxAge)))
}

// Names that were written to within recentTime are taken to go on for forecastTime.
const recentTime, forecastTime = 24 * time.Hour, 90 * 24 * time.Hour

// fairShare returns what one of the holdings may have of so many bytes, once each of the others
// has what it will want, or as much.
func fairShare(bytes int64, all []holding, maxAge time.Duration) int64 {
	var wants []int64
	for _, h := range all {
		want := float64(h.bytes)
		if filled := h.lasts(h.bytes, 0); h.grows && filled > 0 {
			want = max(want, want*float64(min(cmp.Or(maxAge, forecastTime), forecastTime))/float64(filled))
		}
		wants = append(wants, int64(min(want, float64(bytes))))
	}
	slices.Sort(wants)
	for len(wants) > 1 && wants[0] < bytes/int64(len(wants)) {
		bytes, wants = bytes-wants[0], wants[1:]
	}
	return bytes / int64(max(len(wants), 1))
}

// Reach answers [store.Store.Reach].
func Reach(cat *catalog.Catalog) ([]model.Reach, error) {
	set, err := cat.Summaries()
	if err != nil {
		return nil, err
	}
	all, summaryBytes := holdings(cat, set)
	limits := cat.Listing.Limits
	room := cat.Listing.Room() + summaryBytes
	for _, c := range cat.Chunks {
		room += c.DiskBytes
	}
	forSummaries := quota(cat, limits.MaxBytes)
	if set.Off {
		forSummaries = summaryBytes
	}
	var details, sums []holding
	for _, h := range all {
		h[1].grows = h[0].grows
		details, sums = append(details, h[0]), append(sums, h[1])
	}
	ofDetail, ofSummaries := fairShare(max(room-forSummaries, 0), details, limits.MaxAge), fairShare(forSummaries, sums, limits.MaxAge)
	var reaches []model.Reach
	for _, name := range slices.Sorted(maps.Keys(all)) {
		detail, summaries := all[name][0], all[name][1]
		r := model.Reach{
			Name: name, Detail: detail.oldest(), Summaries: summaries.oldest(), DetailBytes: detail.bytes, SummaryBytes: summaries.bytes,
			DetailLasts: detail.lasts(ofDetail, limits.MaxAge),
		}
		if !set.Off {
			r.SummariesLast = summaries.lasts(ofSummaries, limits.MaxAge)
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
	evictedUntil := lastEvicted(cat, set)
	for _, parts := range cat.Sessions {
		name := string(parts.Outline().Name)
		detail := &of(name)[0]
		detail.unbroken = cmp.Or(detail.unbroken, &holding{})
		for _, p := range parts {
			bytes := bytesOf(p.Chunk, p.Counts.Total())
			if detail.add(bytes, p.Times); p.Times.Min >= evictedUntil[name] {
				detail.unbroken.add(bytes, p.Times)
			}
			detail.grows = detail.grows || time.Since(p.Chunk.Written) < recentTime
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

// lastEvicted returns the time of each name's latest record that is left only in a summary.
func lastEvicted(cat *catalog.Catalog, set *summary.Set) map[string]int64 {
	until := map[string]int64{}
	for _, parts := range set.Sessions {
		for _, p := range parts {
			for _, span := range p.Spans {
				for _, from := range span.Sources {
					if cat.Chunk(from.Chunk) == nil {
						until[p.Header.Name] = max(until[p.Header.Name], from.Times.Max)
					}
				}
			}
		}
	}
	return until
}
