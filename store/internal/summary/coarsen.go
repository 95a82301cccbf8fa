package summary

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/store/model"
)

// A Grain says how much a summary keeps.
type Grain struct {
	Paths   int           // of each tree
	Width   time.Duration // of a span, at least
	Labels  bool          // sample labels have sums
	Slowest int           // intervals of each name
	Report  int           // bytes of a crash report
	Grouped bool          // sessions of one version are merged
	NoSpans bool          // only crashes are left
}

// A Level is a position in the list of grains. Summaries go down it as the budget asks.
type Level uint8

// Finest is the grain of a new summary.
var Finest = Grain{Paths: 1024, Labels: true, Slowest: maxSlowest, Report: maxReportBytes}

var grains = []Grain{
	Finest,
	{Paths: 256, Labels: true, Slowest: maxSlowest, Report: maxReportBytes},
	{Paths: 256, Width: time.Hour, Labels: true, Slowest: 3, Report: maxReportBytes},
	{Paths: 64, Width: day, Labels: true, Slowest: 1, Report: maxReportBytes},
	{Paths: 64, Width: day, Labels: true, Slowest: 1, Report: 4 << 10, Grouped: true},
	{Paths: 64, Width: 7 * day, Slowest: 1, Report: 4 << 10, Grouped: true},
	{Paths: 32, Width: 28 * day, Report: 2 << 10, Grouped: true},
	{Paths: 16, Width: 364 * day, Report: 2 << 10, Grouped: true},
	{Report: 2 << 10, NoSpans: true, Grouped: true},
}

// Coarsest is the last Level.
const Coarsest Level = 8

// A Policy is what rewriting needs to know of the store.
type Policy struct {
	Level    Level
	MaxWidth time.Duration // 0 for any
	Present  func(chunkmgr.Number) bool
	Pinned   func(model.SessionID) bool
	// Landmarks are the crashes that are never merged.
	Landmarks map[model.SessionID]bool
	// Last reports whether a part's sessions have no records left, and no part after it.
	Last func(*Part) bool
}

// detailPerByte is how many bytes of records a byte of summary should stand for at least, before
// it is compressed.
const detailPerByte = 6

// Rewrite joins the parts that follow on from each other, and brings them to the policy's level.
// It changes them, and they then belong to w.
func (w *Workspace) Rewrite(parts []*Part, policy Policy) []*Part {
	slices.SortFunc(parts, compareParts)
	var joined []*Part
	for _, p := range parts {
		if last := len(joined) - 1; last >= 0 && joined[last].Session == p.Session && joined[last].End() == p.Header.Earlier {
			w.absorb(joined[last], p)
		} else {
			joined = append(joined, p)
		}
	}
	for _, p := range joined {
		// An import may be added to for as long as it has records.
		p.settle(p.Status != model.Live && (!p.Header.Imported || policy.Last(p)))
	}
	if grains[policy.Level].Grouped {
		byName := map[string][]*Part{}
		for _, p := range joined {
			byName[p.Header.Name] = append(byName[p.Header.Name], p)
		}
		joined = nil
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			joined = append(joined, w.group(byName[name], policy)...)
		}
	}
	return slices.DeleteFunc(joined, func(p *Part) bool {
		g := grains[policy.Level]
		if policy.Pinned(p.Session) {
			g = Finest
		}
		if g.NoSpans && !p.IsCrash() {
			return true
		}
		if g.NoSpans && !policy.Landmarks[p.Session] {
			p.DropLastWords()
		}
		w.coarsen(p, g, policy)
		return false
	})
}

func compareParts(a, b *Part) int {
	return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.After, b.After), cmp.Compare(a.Through, b.Through))
}

// A Likeness is what the sessions of a group have in common, besides their name.
type Likeness struct {
	version, signature string
	status             model.Status
}

// LikenessOf reports false if a part must stay apart.
func (policy Policy) LikenessOf(p *Part) (Likeness, bool) {
	key := Likeness{version: p.Header.Labels["version"], status: p.Status}
	if p.IsCrash() {
		key.signature = p.Outcome.Signature
	}
	return key, p.Status != model.Live && !policy.Landmarks[p.Session] && !policy.Pinned(p.Session) && p.Header.Earlier == 0 && policy.Last(p)
}

// group merges the sessions of each version that ended alike, and of which nothing else is left.
func (w *Workspace) group(parts []*Part, policy Policy) (left []*Part) {
	groups := map[Likeness]*Part{}
	for _, p := range parts {
		key, merges := policy.LikenessOf(p)
		switch into := groups[key]; {
		case !merges:
			left = append(left, p)
		case into == nil:
			groups[key], left = p, append(left, p)
		default:
			w.addMember(into, p)
		}
	}
	for _, p := range groups {
		if p.IsCrash() {
			p.Outcome.thin()
		}
	}
	return left
}

func (w *Workspace) addMember(group, p *Part) {
	group.Members.Add(uint64(group.Session))
	group.Members.Add(uint64(p.Session))
	group.Members.Union(p.Members)
	for _, key := range union(slices.Collect(maps.Keys(group.Header.Labels)), slices.Collect(maps.Keys(p.Header.Labels))) {
		if group.Header.Labels[key] != p.Header.Labels[key] {
			group.Varying = append(group.Varying, key)
			delete(group.Header.Labels, key)
		}
	}
	group.Varying = union(group.Varying, p.Varying)
	p.Outcome, p.lastWords = joinOutcomes(group, p), blob{}
	w.absorb(group, p)
}

func (w *Workspace) coarsen(p *Part, g Grain, policy Policy) {
	report, last := w.LastWords(p)
	p.setLastWords(report, last, g.Report)
	kept, all := w.KeptMarkers(p), slowest{}
	for _, m := range kept.Slowest {
		all.add(m)
	}
	kept.Slowest = all.list(g.Slowest)
	if p.markers = (blob{data: kept.encode()}); g.NoSpans {
		p.deleteSpans(func(*Span) bool { return true })
	}
	for _, s := range p.Spans {
		for i, from := range s.Sources {
			if !policy.Present(from.Chunk) {
				s.Sources[i].Chunk = 0
			}
		}
	}
	allowed := func(width time.Duration) bool { return policy.MaxWidth == 0 || width <= policy.MaxWidth }
	least := widths[0]
	for _, width := range widths {
		if width <= g.Width && allowed(width) {
			least = width
		}
	}
	w.widen(p, least, g, true)
	for _, width := range widths {
		if width > least && width <= day && allowed(width) && len(p.Spans) > 1 && p.isCostly() {
			w.widen(p, width, g, false)
		}
	}
}

// DeleteSpans deletes the spans that doomed accepts, and the markers that were kept from their time.
func (w *Workspace) DeleteSpans(p *Part, doomed func(*Span) bool) {
	p.deleteSpans(doomed)
	kept := w.KeptMarkers(p)
	isDeleted := func(m model.Marker) bool {
		at := cmp.Or(m.End, m.Start).UnixNano()
		return p.Deleted.Min <= at && at <= p.Deleted.Max
	}
	p.markers = blob{data: KeptMarkers{slices.DeleteFunc(kept.Open, isDeleted), slices.DeleteFunc(kept.Slowest, isDeleted)}.encode()}
}

func (p *Part) deleteSpans(doomed func(*Span) bool) {
	for _, s := range p.Spans {
		if doomed(s) {
			p.Deleted = p.Deleted.Union(s.Times())
		}
	}
	p.Spans = slices.DeleteFunc(p.Spans, doomed)
}

// widen gives every span at least a width, and joins those that then meet. Unless all are to be
// encoded again, it leaves the values of the others as they are.
func (w *Workspace) widen(p *Part, width time.Duration, g Grain, all bool) {
	for _, s := range p.Spans {
		s.Width = max(s.Width, int64(width))
		s.Start -= s.Start % s.Width
	}
	slices.SortStableFunc(p.Spans, func(a, b *Span) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.Width, a.Width)) })
	var joined []*Span
	for rest := p.Spans; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[0].Holds(rest[n].Start) {
			n++
		}
		if n > 1 || all {
			joined = append(joined, w.joinSpans(rest[:n], g, !p.IsGroup()))
		} else {
			joined = append(joined, rest[0])
		}
		rest = rest[n:]
	}
	p.Spans = joined
}

// isCostly reports whether the spans take too much beside their records.
func (p *Part) isCostly() bool {
	var detail int64
	for _, s := range p.Spans {
		detail += s.DetailBytes
	}
	return p.spanBytes(false)*detailPerByte > detail
}

// Bytes returns about what a part that is in memory takes before it is compressed.
func (p *Part) Bytes() int64 {
	return 100 + int64(len(p.lastWords.data)+len(p.markers.data)) + p.spanBytes(true)
}

func (p *Part) spanBytes(openToo bool) (total int64) {
	for _, span := range p.Spans {
		total += 50 + int64(len(span.markers.data)+len(span.counters.data))
		for _, s := range span.Sums {
			for _, c := range s.Columns {
				if openToo || !s.Open { // no wider span would save an open one
					total += 20 + int64(len(c.functions.data)+len(c.paths.data)+len(c.labels.data))
				}
			}
		}
	}
	return total
}
