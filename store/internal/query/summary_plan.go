package query

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/query/columns"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/internal/summary"
	"github.com/profstore/profstore/store/model"
)

// A verdict says what a question does with one span of a summary.
type verdict uint8

const (
	irrelevant   verdict = iota // it has nothing that is asked for
	fromDetail                  // its records are all there, and are read
	savesTime                   // it stands in for records that are all there
	onlyCopy                    // it stands in for records of which some are gone
	roundedIn                   // likewise, though the window cuts it
	roundedOut                  // the window cuts it, and only what is left of its records is read
	unanswerable                // it lacks what is asked for, and so only what is left is read
	unreadable                  // likewise, because its file is damaged
)

func (v verdict) isUsed() bool { return v == savesTime || v == onlyCopy || v == roundedIn }

// A judgedSpan is a span that bears on the question.
type judgedSpan struct {
	*summary.Span
	session *selected
	part    *summary.Part
	verdict verdict
	times   index.Range    // of what is asked for
	sums    []*summary.Sum // those that are asked for
}

// useSummaries decides which summaries stand in for records. From then on the selection leaves
// out those records.
func (sel *selection) useSummaries(of model.Subject) {
	if sel.summaries == nil {
		return
	}
	if of == model.OfProfiles {
		sel.narrowToCPU()
	}
	for _, id := range slices.Sorted(maps.Keys(sel.sessions)) {
		s := sel.sessions[id]
		s.settled = map[chunkmgr.Number]uint64{}
		for _, p := range s.summary {
			for _, span := range p.Spans {
				sel.place(sel.judge(judgedSpan{Span: span, session: s, part: p}, of))
			}
		}
	}
	// A file is unpacked once if its spans come together.
	slices.SortStableFunc(sel.judged, func(a, b judgedSpan) int { return cmp.Compare(a.part.File.ID, b.part.File.ID) })
}

func (sel *selection) place(j judgedSpan) {
	if j.verdict != irrelevant {
		sel.judged = append(sel.judged, j)
	}
	if j.verdict.isUsed() {
		if j.session.used == nil {
			j.session.used = map[*summary.Part][]*summary.Span{}
		}
		j.session.used[j.part] = append(j.session.used[j.part], j.Span)
	}
	if j.verdict == irrelevant || j.verdict.isUsed() {
		for _, from := range j.Sources {
			j.session.settled[from.Chunk] += from.Records
		}
	}
}

// narrowToCPU settles the kind of a query that names none, if it is sure to be CPU. Other kinds
// then keep no summary from being used.
func (sel *selection) narrowToCPU() {
	inWindow := func(t int64) bool { return sel.window.Overlaps(record.Lasting(t, 0)) }
	for _, s := range sel.sessions {
		for _, p := range s.summary {
			for _, span := range p.Spans {
				for _, sum := range span.Sums {
					if sel.query.Kind != "" || sel.query.Type != "" {
						return
					} else if sum.Series.Kind == model.CPU && !columns.IsSecondary(sum.Series) && (inWindow(sum.Times.Min) || inWindow(sum.Times.Max)) {
						sel.query.Kind = model.CPU
					}
				}
			}
		}
	}
}

// lostFiles returns the damaged files that may have the only copy of something that is asked for.
func (sel *selection) lostFiles() (lost []*summary.File) {
	q := &sel.query
	for _, f := range sel.summaries.Files {
		if f.Fault() == nil || q.Name != "" && f.Name != "" && f.Name != q.Name || !f.Lifetime.Overlaps(sel.window) {
			continue
		}
		listed := len(q.Sessions) == 0 || slices.ContainsFunc(q.Sessions, func(id model.SessionID) bool { return f.Sessions.Has(uint64(id)) })
		isDamaged := func(c *catalog.Chunk) bool { return f.Chunks.Has(uint64(c.Number)) && sel.isGone(c.Number) }
		if listed && (f.Chunks.Has(0) || f.Chunks.Meets(sel.State.Retired) || slices.ContainsFunc(sel.Chunks, isDamaged)) {
			lost = append(lost, f)
		}
	}
	return lost
}

// goneTimes returns the times of those records of a span that cannot be read any more.
func (sel *selection) goneTimes(span *summary.Span) index.Range {
	times := index.NoTime()
	for _, from := range span.Sources {
		if sel.isGone(from.Chunk) {
			times = times.Union(from.Times)
		}
	}
	return times
}

func (sel *selection) coverageOf(j *judgedSpan) model.Coverage {
	c := model.Coverage{After: j.part.After, Through: j.part.Through, Start: clock.Time(j.Start), End: clock.Time(j.Start).Add(time.Duration(j.Width))}
	for _, from := range j.Sources {
		if sel.isGone(from.Chunk) {
			c.Evicted = max(c.Evicted, min(cmp.Or(record.IndexOf(from.Chunk, 0), c.Through)|math.MaxUint32, c.Through))
		}
	}
	return c
}

func (sel *selection) judge(j judgedSpan, of model.Subject) judgedSpan {
	answerable, exact := sel.gather(&j, of)
	if !j.times.Overlaps(sel.window) {
		return j
	}
	use, gone := sel.query.Summaries.Use, sel.goneTimes(j.Span).Overlaps(sel.window)
	inside := sel.window.Min <= j.times.Min && j.times.Max <= sel.window.Max
	middle := j.times.Min + (j.times.Max-j.times.Min)/2
	answerable = answerable && UsesSummaries(&sel.query)
	switch {
	case !gone && answerable && use == model.WhereFaster && inside && exact && !j.part.Damaged:
		j.verdict = savesTime
	case !gone:
		j.verdict = fromDetail
	case !answerable:
		j.verdict = unanswerable
	case inside:
		j.verdict = onlyCopy
	// A level is as good a guess for a part of its time as for the whole. A sum is not.
	case sel.window.Overlaps(record.Lasting(middle, 0)) || len(j.sums) > 0 && !slices.ContainsFunc(j.sums, sel.wantsSums):
		j.verdict = roundedIn
	default:
		j.verdict = roundedOut
	}
	if !j.verdict.isUsed() {
		return j
	}
	if err := j.part.File.Check(); err != nil && gone {
		sel.note(err)
		j.verdict = unreadable
	} else if err != nil {
		j.verdict = fromDetail
	}
	return j
}

// note logs why a summary could not be read.
func (sel *selection) note(err error) {
	if damage, ok := err.(*chunkmgr.DamageError); ok { //nolint:errorlint // a file returns it as it is
		sel.damage.Add(damage)
	} else if err != nil {
		sel.damage.AddEviction() // the file was replaced, or the process has no file to spare for it
	}
}

// gather finds what a span has of the subject. It reports whether that can answer the question,
// and whether it would give the same answer as the records.
func (sel *selection) gather(j *judgedSpan, of model.Subject) (answerable, exact bool) {
	switch of {
	case model.OfMarkers:
		j.times = j.MarkerTimes
		ends := index.Range{Min: max(j.times.Min, j.Start), Max: j.times.Max}
		return len(j.session.perSample) == 0 && !j.session.doubtful, !j.ManyMarkers && sel.withinStep(ends)
	case model.OfCounters:
		j.times = j.CounterTimes
		return !j.session.doubtful, sel.withinStep(j.times)
	case model.OfProfiles:
	}
	asked, answerable, exact := sel.query, true, true
	asked.Thread, j.times = "", index.NoTime()
	for _, sum := range j.Sums {
		if !selectsSeries(&asked, sum.Series) || sel.query.Thread != "" && !sum.Series.Timed {
			continue
		}
		key, ok := sel.labelKey(j.session, sum)
		j.sums, j.times, answerable = append(j.sums, sum), j.times.Union(sum.Times), answerable && ok
		exact = exact && (key == "" || !sel.query.Summaries.Paths) && sel.levelsAreExact(sum, key)
	}
	return answerable, exact && sel.withinStep(j.times) && !sel.hidesRestart(j)
}

// wantsSums reports whether the question may be about values of a sum that are not snapshots.
func (sel *selection) wantsSums(sum *summary.Sum) bool {
	s := sum.Series
	if sel.query.Type == "" {
		return s.Types[columns.TypeIndex(s.Types, s.DefaultType)].Mode != model.Snapshot
	}
	i := s.Find(sel.query.Type) // or else it is the CPU time that the series implies
	return i < 0 || s.Types[i].Mode != model.Snapshot
}

// levelsAreExact reports whether neither the window nor a step cuts a mean of snapshots.
func (sel *selection) levelsAreExact(sum *summary.Sum, key string) bool {
	if len(sum.Intervals) == 0 || sum.Open || sel.query.Type != "" && sel.wantsSums(sum) {
		return true
	}
	until := sum.Until() - 1
	return until <= sel.window.Max && (sel.keepsLastApart(sum, key) || sel.withinStep(index.Range{Min: sum.Times.Min, Max: until}))
}

// keepsLastApart reports whether the last snapshot of a sum can be a term of its own. It stays
// current into the next step, so it must be. Only its total is known.
func (sel *selection) keepsLastApart(sum *summary.Sum, key string) bool {
	use := &sel.query.Summaries
	whole := sum.Last.Weight == uint64(sum.Last.To-sum.Last.From) && sum.Last.Weight > 0
	return use.Step > 0 && !use.Paths && !use.Functions && use.Function == "" && key == "" && whole && len(sum.Intervals) == 1
}

func (sel *selection) withinStep(times index.Range) bool {
	step, origin := int64(sel.query.Summaries.Step), max(sel.window.Min, 0)
	if at := sel.query.Summaries.Origin; !at.IsZero() {
		origin = at.UnixNano() - step // so that what comes just before it is not rounded up
	}
	return step <= 0 || (times.Min-origin)/step == (times.Max-origin)/step
}

// hidesRestart reports whether a question that keeps time apart would miss a restart inside a span.
func (sel *selection) hidesRestart(j *judgedSpan) bool {
	use := &sel.query.Summaries
	return (use.Step > 0 || use.Functions) && slices.ContainsFunc(j.part.Restarts, j.Holds)
}

// labelKey returns the one sample label, if any, whose sums the question needs of a sum. It
// reports false if it needs more than the sum has.
func (sel *selection) labelKey(s *selected, sum *summary.Sum) (key string, answerable bool) {
	answerable = !s.doubtful
	need := func(next string) {
		if slices.Contains(sum.Unsummed, next) {
			answerable = false
		} else if slices.Contains(sum.Keys, next) {
			key, answerable = next, answerable && (key == "" || key == next)
		}
	}
	for _, m := range s.perSample {
		need(m.Key())
	}
	for _, by := range sel.query.Summaries.By {
		if _, onSession := s.Labels[by]; !onSession {
			need(by)
		}
	}
	return key, answerable
}

// isSummed reports whether a summary stands in for the record at an index, which belongs at a time.
func (s *selected) isSummed(i model.BlockIndex, at int64) bool {
	for p, spans := range s.used {
		if p.Covers(i) {
			n := sort.Search(len(spans), func(n int) bool { return spans[n].Start > at })
			return n > 0 && spans[n-1].Holds(at)
		}
	}
	return false
}

// skipsEvent reports whether summaries make an event needless.
func (s *selected) skipsEvent(e *record.Event) bool {
	switch {
	case len(s.used) == 0:
		return false
	case e.Kind == record.KindMarker && e.Phase == markers.Start: // its end has counted it, or it is kept as open
		return slices.ContainsFunc(s.summary, func(p *summary.Part) bool { return p.Covers(e.Index) })
	case e.Kind == record.KindCounterValue && e.Carried:
		return true
	}
	return s.isSummed(e.Index, e.Times().Max)
}

// isSettled reports whether summaries make all that a chunk has of the session needless.
func (s *selected) isSettled(c *catalog.Chunk, p *index.Session) bool {
	return len(s.used) > 0 && s.settled[c.Number] >= p.Counts.Total()-p.Counts.Raw
}

// usedSpans returns the spans that stand in for records.
func (sel *selection) usedSpans() []judgedSpan {
	return slices.DeleteFunc(slices.Clone(sel.judged), func(j judgedSpan) bool { return !j.verdict.isUsed() })
}

// eachUsed visits the spans that stand in for records, until visit returns false. It has the
// workspace let go of each file when that is done.
func (sel *selection) eachUsed(w *summary.Workspace, visit func(*judgedSpan) bool) {
	for inFile := range catalog.Runs(sel.usedSpans(), func(a, b *judgedSpan) bool { return a.part.File == b.part.File }) {
		for i := range inFile {
			if !visit(&inFile[i]) {
				return
			}
		}
		sel.note(w.Forget())
	}
}
