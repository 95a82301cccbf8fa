package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/crashreport"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/model"
)

// Bounds on what a part keeps of a crash.
const (
	maxReportBytes = 8 << 10 // the cause and its stack come first
	maxKeptFrames  = 32      // of a marker's stack, the innermost
	maxBursts      = 128
)

// An Outcome says how the sessions of a part ended, and when.
type Outcome struct {
	model.Ending
	Exit   *model.Exit
	Bursts []Burst // ascending
}

// A Burst is so many sessions that ended within a time.
type Burst struct {
	Times index.Range
	Count uint64
}

// NewOutcome returns that of one session.
func NewOutcome(ending model.Ending, exit *model.Exit, at time.Time) *Outcome {
	return &Outcome{ending, exit, []Burst{{index.Range{Min: at.UnixNano(), Max: at.UnixNano()}, 1}}}
}

// IsCrash reports whether the part's sessions ended with it, and badly.
func (p *Part) IsCrash() bool { return p.Outcome != nil && p.Outcome.IsCrash() }

func (o *Outcome) encode(e *wire.Encoder) {
	if e.Bool(o != nil); o == nil {
		return
	}
	for _, text := range []string{string(o.Cause), o.Title, o.Function, o.LastWords, o.Signature} {
		e.Text(text)
	}
	if e.Bool(o.Exit != nil); o.Exit != nil {
		e.Varint(int64(o.Exit.Code))
		e.Text(o.Exit.Signal)
	}
	encodeList(e, o.Bursts, func(b Burst) {
		encodeRange(e, b.Times)
		e.Uvarint(b.Count)
	})
}

func decodeOutcome(d *wire.Decoder) *Outcome {
	if !d.Bool() {
		return nil
	}
	o := &Outcome{Ending: model.Ending{Cause: model.Cause(d.Text()), Title: d.Text(), Function: d.Text(), LastWords: d.Text(), Signature: d.Text()}}
	if d.Bool() {
		o.Exit = &model.Exit{Code: int(d.Varint()), Signal: d.Text()}
	}
	if o.Bursts = wire.List(d, func() Burst { return Burst{decodeRange(d), d.Uvarint()} }); len(o.Bursts) == 0 {
		d.Fail("an outcome has no time")
	}
	return o
}

// Landmarks returns the first and the latest crash of each name and signature, which keep their postmortems.
func (s *Set) Landmarks() map[model.SessionID]bool {
	type cause struct{ name, signature string }
	ends := map[cause][2]*Part{}
	compare := func(a, b *Part) int {
		return cmp.Or(compareBursts(a.Outcome.Bursts[0], b.Outcome.Bursts[0]), cmp.Compare(a.Session, b.Session))
	}
	for _, parts := range s.Sessions {
		if p := parts[len(parts)-1]; p.IsCrash() && !p.IsGroup() {
			key := cause{p.Header.Name, p.Outcome.Signature}
			known := []*Part{p, cmp.Or(ends[key][0], p), cmp.Or(ends[key][1], p)}
			ends[key] = [2]*Part{slices.MinFunc(known, compare), slices.MaxFunc(known, compare)}
		}
	}
	marked := map[model.SessionID]bool{}
	for _, both := range ends {
		marked[both[0].Session], marked[both[1].Session] = true, true
	}
	return marked
}

func compareBursts(a, b Burst) int { return cmp.Compare(a.Times.Min, b.Times.Min) }

// joinOutcomes returns that of a group. Its bursts are still to be put in order.
func joinOutcomes(group, p *Part) *Outcome {
	if !p.IsCrash() {
		return nil
	}
	group.Outcome.Bursts = append(group.Outcome.Bursts, p.Outcome.Bursts...)
	return group.Outcome
}

// thin joins the bursts that lie nearest to each other, until they are few enough.
func (o *Outcome) thin() {
	slices.SortFunc(o.Bursts, compareBursts)
	for width := int64(time.Millisecond); len(o.Bursts) > maxBursts; width *= 2 {
		joined := o.Bursts[:1]
		for _, next := range o.Bursts[1:] {
			if last := &joined[len(joined)-1]; next.Times.Max-last.Times.Min <= width || width <= 0 {
				*last = Burst{last.Times.Union(next.Times), last.Count + next.Count}
			} else {
				joined = append(joined, next)
			}
		}
		o.Bursts = joined
	}
}

// SetLastWords keeps the start of the session's crash report, and some of its last markers.
func (p *Part) SetLastWords(r model.CrashReport, last []model.Marker) {
	p.setLastWords(r, last, maxReportBytes)
}

func (p *Part) setLastWords(r model.CrashReport, last []model.Marker, reportLimit int) {
	if r.Text == "" && len(last) == 0 {
		return
	}
	var e wire.Encoder
	if e.Text(crashreport.Shorten(r.Text, reportLimit)); r.Text != "" {
		e.Varint(r.Time.UnixNano())
	}
	encodeList(&e, last, func(m model.Marker) {
		phase := m.Phase
		if m.Start.IsZero() { // an end that does not say when it began
			m.Start, phase = m.End, markers.Instant
		} else if phase == markers.End {
			m.Phase = markers.Interval
		}
		encodeMarker(&e, &m)
		e.Byte(byte(phase))
		stack := crashreport.StackOf(m.Stack)
		encodeList(&e, stack[:min(len(stack), maxKeptFrames)], func(f crashreport.Frame) {
			e.Text(f.Function)
			e.Text(f.File)
			e.Varint(int64(f.Line))
		})
	})
	p.lastWords = blob{data: e}
}

// DropLastWords undoes SetLastWords.
func (p *Part) DropLastWords() { p.lastWords = blob{} }

// HasLastWords reports whether the part keeps a crash report, or the markers before a crash.
func (p *Part) HasLastWords() bool { return !p.lastWords.empty() }

// LastWords returns what SetLastWords kept.
func (w *Workspace) LastWords(p *Part) (r model.CrashReport, last []model.Marker) {
	if !p.HasLastWords() {
		return r, nil
	}
	d, types := w.open(&p.lastWords), map[string]*markers.Type{}
	if r.Text = d.Text(); r.Text != "" {
		r.Time = clock.Time(d.Varint())
	}
	last = wire.List(&d, func() model.Marker {
		m := decodeMarker(&d, types)
		m.Phase = min(markers.Phase(d.Byte()), markers.End)
		frames := wire.List(&d, func() *model.Frame {
			return &model.Frame{Lines: []model.Line{{Function: d.Text(), File: d.Text(), Line: d.Varint()}}}
		})
		slices.Reverse(frames)
		m.Stack = model.NewStack(frames...)
		return m
	})
	if w.check(&p.lastWords, &d); d.Err() != nil {
		return model.CrashReport{}, nil
	}
	return r, last
}
