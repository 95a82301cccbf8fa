package blame

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/callpath"
	"github.com/profstore/profstore/store"
)

const (
	// maxBins bounds the work and memory of a test. Up to it, each profile is a bin.
	maxBins = 512
	// minBinSamples is what a bin of timestamped samples should hold, on average.
	minBinSamples = 20
)

// The fewest bins in which summaries tell about as much as the records.
const (
	BinsToSearch  = 24
	BinsToCompare = 8
)

// A History sorts terms, which may come in any order, into bins. It widens the bins to keep them few.
type History struct {
	Spans map[store.SessionID]*Span

	stacks    *callpath.Reader
	averaged  bool
	width     int64
	bins      map[int64]*bin
	ordered   []*bin  // once it is finished
	positions []int32 // scratch, by path: one more than the position of its cell

	terms, timestamped, undated int // the last have no duration
	total                       float64

	summarised bool
	calls      []call // that summaries tell of
}

// A Span is the time that one session's terms cover.
type Span struct {
	First, Last time.Time
	stated      float64 // the durations of profiles that have one
	spaced      int     // the terms that last until the next: single samples, and growth
}

// NewHistory returns an empty History. Two that are to be compared must share the reader's table.
func NewHistory(stacks *callpath.Reader) *History {
	return &History{stacks: stacks, width: 1, bins: map[int64]*bin{}, Spans: map[store.SessionID]*Span{}}
}

// Add takes the next term. A summary must come with its functions.
func (h *History) Add(t *store.Term) {
	h.averaged = t.Type.Mode == store.Snapshot
	own := bin{first: t.Time, last: t.Time, session: t.Session, terms: 1, duration: float64(t.Duration)}
	if t.Summary != nil {
		own.last, own.terms = t.Summary.Last, t.Summary.Terms
	}
	h.noteSpan(t, &own)
	key := t.Time.UnixNano() / h.width
	b := h.bins[key]
	if b == nil {
		b = &bin{}
		h.bins[key] = b
	}
	if b.absorb(&own); t.Summary != nil {
		h.addSummary(b, t)
	} else {
		h.addSamples(b, t)
	}
	for len(h.bins) > maxBins {
		h.widen()
	}
}

func (h *History) addSamples(b *bin, t *store.Term) {
	sampleWeight := sampleWeightOf(t)
	for _, s := range t.Samples {
		if path, kept := h.stacks.Read(s.Stack); kept && s.Values[0] > 0 {
			v := float64(s.Values[0])
			b.cells, h.total = append(b.cells, cell{path, float32(v), float32(v * min(v, sampleWeight))}), h.total+v
		}
	}
	h.compactIfDue(b)
}

func (h *History) addSummary(b *bin, t *store.Term) {
	total, times := 0.0, 1.0
	if h.averaged { // it is the mean of its snapshots, and bins add them up
		times = float64(t.Summary.Terms)
	}
	for _, s := range t.Samples {
		total += times * float64(max(s.Values[0], 0))
	}
	b.summary.add(total, min(t.Summary.Variance, total*min(total, sampleWeightOf(t))))
	h.total += total
	for _, f := range t.Summary.Functions {
		id := h.stacks.Function(f.Name)
		if int(id) >= len(b.functions) {
			b.makeRoom(len(h.stacks.Names))
		}
		b.functions[id] += float32(times * float64(max(f.Total, 0)))
	}
	h.summarised = true
	h.AddCalls(t.Summary.NewCalls)
}

// AddCalls takes those of a summary that is left out of the history. Add does it for the others.
func (h *History) AddCalls(calls []store.FunctionCall) {
	for _, c := range calls {
		h.calls = append(h.calls, call{h.stacks.Function(c.Caller), h.stacks.Function(c.Callee)})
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

func (h *History) noteSpan(t *store.Term, own *bin) {
	s := h.Spans[t.Session]
	if s == nil {
		s = &Span{First: own.first}
		h.Spans[t.Session] = s
	}
	if own.first.Before(s.First) {
		s.First = own.first
	}
	if own.last.After(s.Last) {
		s.Last = own.last
	}
	h.terms += own.terms
	switch {
	case t.Timestamped:
		h.timestamped += own.terms
		s.spaced += own.terms
	case t.Type.Mode == store.Cumulative:
		s.spaced += own.terms
	case t.Duration > 0:
		s.stated += float64(t.Duration)
	default:
		h.undated++
	}
}

// Duration returns the nanoseconds that were profiled, over all sessions, or 0 if unknown.
func (h *History) Duration() (total float64) {
	for _, id := range slices.Sorted(maps.Keys(h.Spans)) {
		s := h.Spans[id]
		if h.undated > 0 || s.spaced > 0 && !s.Last.After(s.First) {
			return 0
		}
		if total += s.stated; s.spaced > 0 {
			total += float64(s.Last.Sub(s.First)) * float64(s.spaced) / float64(max(s.spaced-1, 1))
		}
	}
	return total
}

// NeedsDetail reports whether the history has summaries where the records themselves are few
// enough to read, or it has fewer than so many bins. No term may be added after it.
func (h *History) NeedsDetail(bins int) bool {
	return h.summarised && (h.terms <= maxBins || len(h.finish()) < bins)
}

// repeats is how many terms may repeat one sample. Successive snapshots see the same objects,
// and so are no more evidence than one.
func (h *History) repeats() float64 {
	if !h.averaged {
		return 1
	}
	return float64(h.terms) / float64(len(h.Spans))
}

// nestingWidths each divide the next, and have those of summaries among them. So a bin lies within a
// summary, or has the whole of it.
var nestingWidths = []time.Duration{
	time.Millisecond, 10 * time.Millisecond, 100 * time.Millisecond, time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	day, 7 * day, 14 * day, 28 * day, 364 * day,
}

const day = 24 * time.Hour

func (h *History) widen() {
	if i, _ := slices.BinarySearch(nestingWidths, time.Duration(h.width+1)); h.summarised && i < len(nestingWidths) {
		h.width = int64(nestingWidths[i])
	} else {
		h.width *= 2
	}
	wider := map[int64]*bin{}
	for _, narrow := range slices.Sorted(maps.Keys(h.bins)) {
		b := h.bins[narrow]
		if into := wider[b.first.UnixNano()/h.width]; into == nil {
			wider[b.first.UnixNano()/h.width] = b
		} else {
			into.absorb(b)
			h.compactIfDue(into)
		}
	}
	h.bins = wider
}

// finish returns the bins in order.
func (h *History) finish() []*bin {
	if h.ordered != nil {
		return h.ordered
	}
	for h.timestamped > 0 && len(h.bins) > max(h.terms-h.timestamped+h.timestamped/minBinSamples, 1) && h.width < math.MaxInt64/2 {
		h.widen()
	}
	// Seconds vary in other ways than hours do, so one test should not have both.
	for usual := h.usualSummary(); h.width < int64(usual/2) && len(h.bins) > 2*BinsToSearch; {
		h.widen()
	}
	// What other sessions did during a summary belongs in its bin.
	var last *bin
	for _, key := range slices.Sorted(maps.Keys(h.bins)) {
		if b := h.bins[key]; last != nil && !b.first.After(last.last) {
			last.absorb(b)
			h.compactIfDue(last)
		} else {
			h.ordered, last = append(h.ordered, b), b
		}
	}
	return h.ordered
}

// usualSummary returns the median length of the bins that have summaries, or 0.
func (h *History) usualSummary() time.Duration {
	lengths := []time.Duration{0}
	for _, b := range h.bins {
		if b.isSummarised() {
			lengths = append(lengths, b.last.Sub(b.first))
		}
	}
	slices.Sort(lengths)
	return lengths[len(lengths)/2]
}
