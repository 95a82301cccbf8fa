package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/store"
)

const (
	// maxBins bounds the work and memory of a test. Up to it, each profile is a bin.
	maxBins = 512
	// minBinSamples is what a bin of timestamped samples should hold, on average.
	minBinSamples = 20
)

// A cell is the value of one path in one bin, and the variance that sampling gives it.
type cell struct {
	path            pathID
	value, variance float32
}

// A bin adds up the terms (profiles, or timestamped samples) of a stretch of time.
type bin struct {
	first    time.Time
	session  store.SessionID // of the first term
	terms    int
	duration float64
	cells    []cell
	distinct int // how many cells there were when no path repeated
}

// A history sorts terms, which may come in any order, into bins. It widens the bins to keep them few.
type history struct {
	Measure
	stacks *stackReader
	width  int64
	bins   map[int64]*bin

	terms, timestamped, undated int // the last have no duration
	total                       float64
	spans                       map[store.SessionID]*span
}

// A span is the time that one session's terms cover.
type span struct {
	first, last time.Time
	terms       int
	stated      float64 // the durations of profiles that have one
	spaced      int     // the terms that last until the next: single samples, and growth
}

func newHistory(stacks *stackReader) *history {
	return &history{stacks: stacks, width: 1, bins: map[int64]*bin{}, spans: map[store.SessionID]*span{}}
}

func (h *history) add(t *store.Term) {
	h.Measure = MeasureOf(t.Kind, t.Type)
	h.noteSpan(t)
	key := t.Time.UnixNano() / h.width
	b := h.bins[key]
	if b == nil {
		b = &bin{}
		h.bins[key] = b
	}
	b.absorb(&bin{first: t.Time, session: t.Session, terms: 1, duration: float64(t.Duration)})
	sampleWeight := sampleWeightOf(t)
	for _, s := range t.Samples {
		if path, kept := h.stacks.path(s.Stack); kept && s.Values[0] > 0 {
			v := float64(s.Values[0])
			b.cells, h.total = append(b.cells, cell{path, float32(v), float32(v * min(v, sampleWeight))}), h.total+v
		}
	}
	b.compactIfDue()
	for len(h.bins) > maxBins {
		h.widen()
	}
}

// sampleWeightOf returns the value that the profiler adds to a stack each time that it samples it. Where
// that is unknown it is infinite: each stack then counts as one sample, and fewer changes are found.
func sampleWeightOf(t *store.Term) float64 {
	sampleWeight := math.Inf(1)
	switch {
	case t.Period > 0:
		return float64(t.Period)
	case t.Type.Name == "samples":
		return 1
	case t.Kind == store.CPU || t.Kind == store.Wall: // the rarest stack was seen once
		for _, s := range t.Samples {
			sampleWeight = min(sampleWeight, math.Abs(float64(s.Values[0])))
		}
	}
	return sampleWeight
}

func (h *history) noteSpan(t *store.Term) {
	s := h.spans[t.Session]
	if s == nil {
		s = &span{first: t.Time, last: t.Time}
		h.spans[t.Session] = s
	}
	if t.Time.Before(s.first) {
		s.first = t.Time
	} else if t.Time.After(s.last) {
		s.last = t.Time
	}
	h.terms, s.terms = h.terms+1, s.terms+1
	switch {
	case t.Timestamped:
		h.timestamped++
		s.spaced++
	case t.Type.Mode == store.Cumulative:
		s.spaced++
	case t.Duration > 0:
		s.stated += float64(t.Duration)
	default:
		h.undated++
	}
}

// duration returns the nanoseconds that were profiled, over all sessions, or 0 if unknown.
func (h *history) duration() (total float64) {
	for _, id := range slices.Sorted(maps.Keys(h.spans)) {
		s := h.spans[id]
		if h.undated > 0 || s.spaced > 0 && !s.last.After(s.first) {
			return 0
		}
		if total += s.stated; s.spaced > 0 {
			total += float64(s.last.Sub(s.first)) * float64(s.spaced) / float64(max(s.spaced-1, 1))
		}
	}
	return total
}

// repeats is how many terms may repeat one sample. Successive snapshots see the same objects,
// and so are no more evidence than one.
func (h *history) repeats() float64 {
	if !h.Averaged {
		return 1
	}
	return float64(h.terms) / float64(len(h.spans))
}

func (h *history) widen() {
	wider := map[int64]*bin{}
	for _, key := range slices.Sorted(maps.Keys(h.bins)) {
		if into := wider[key/2]; into == nil {
			wider[key/2] = h.bins[key]
		} else {
			into.absorb(h.bins[key])
			into.compactIfDue()
		}
	}
	h.bins, h.width = wider, 2*h.width
}

// finish returns the bins in order.
func (h *history) finish() (bins []*bin) {
	for h.timestamped > 0 && len(h.bins) > max(h.terms-h.timestamped+h.timestamped/minBinSamples, 1) && h.width < math.MaxInt64/2 {
		h.widen()
	}
	for _, key := range slices.Sorted(maps.Keys(h.bins)) {
		bins = append(bins, h.bins[key])
	}
	return bins
}

func (b *bin) absorb(other *bin) {
	if b.terms == 0 || other.first.Before(b.first) {
		b.first, b.session = other.first, other.session
	}
	b.terms, b.duration, b.cells = b.terms+other.terms, b.duration+other.duration, append(b.cells, other.cells...)
}

// compactIfDue adds up the cells of each path, once they have doubled in number.
func (b *bin) compactIfDue() {
	if len(b.cells) < 2*b.distinct+1024 {
		return
	}
	slices.SortFunc(b.cells, func(a, b cell) int { return cmp.Compare(a.path, b.path) })
	merged := b.cells[:1]
	for _, c := range b.cells[1:] {
		if last := &merged[len(merged)-1]; last.path == c.path {
			last.value, last.variance = last.value+c.value, last.variance+c.variance
		} else {
			merged = append(merged, c)
		}
	}
	b.cells, b.distinct = merged, len(merged)
}
