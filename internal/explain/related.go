package explain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

const (
	// afterEnd is how long after an interval's end its markers are looked for. A goroutine that it
	// started may go on with its context.
	afterEnd = time.Second
	// maxMarkers bounds those in a report.
	maxMarkers = 1000
)

// related returns the log lines and spans that belong to the interval or to one of its spans, by
// time. A span is one marker, with the attributes of both halves.
func related(ctx context.Context, src analysis.Source, in *events.Interval, read *analysis.Outcome) []render.Marker {
	q := in.Window()
	q.Until = q.Until.Add(afterEnd)
	family := family{root: in, starts: map[int64]bool{in.Start.UnixNano(): true}, tasks: map[int64]bool{}}
	family.adopt(&in.Marker)
	var found []store.Marker
	open := map[int64]int{} // by a span's start, its position in found
	analysis.Each(read, src.View.Markers(ctx, q), analysis.Always(func(m store.Marker) {
		if i, isOpen := open[m.Start.UnixNano()]; isOpen && m.Phase == markers.End && found[i].Name == m.Name {
			found[i] = events.JoinHalves(&found[i], &m)
		} else if m.Phase != markers.End && len(found) < maxMarkers && family.includes(&m) {
			if family.adopt(&m); m.Phase == markers.Start {
				open[m.Start.UnixNano()] = len(found)
			}
			found = append(found, m)
		}
	}))
	if isEvicted(ctx, src, q) {
		src.Warnf("the records of its time are evicted, so its log lines and spans may be missing")
	}
	if len(found) == maxMarkers {
		src.Warnf("only its first %s are listed", term.Count(maxMarkers, "marker"))
	}
	slices.SortStableFunc(found, func(a, b store.Marker) int { return a.Start.Compare(b.Start) })
	listed := []render.Marker{}
	for _, m := range found {
		m.Attrs = slices.DeleteFunc(m.Attrs, func(a markers.Attr) bool { return a.Key == conventions.PartOf || a.Key == conventions.InTask })
		listed = append(listed, render.NewMarker(&m))
	}
	return listed
}

// isEvicted reports whether some of the markers that q selects are gone.
func isEvicted(ctx context.Context, src analysis.Source, q store.Query) bool {
	basis, err := src.View.Basis(ctx, q, store.OfMarkers)
	return err == nil && len(basis.Missing) > 0
}

// A family is an interval and the spans within it. The recorder links them by ID, and an imported
// trace by task.
type family struct {
	root   *events.Interval
	starts map[int64]bool
	tasks  map[int64]bool
}

func (f *family) adopt(m *store.Marker) {
	if m.Phase == markers.Start {
		f.starts[m.Start.UnixNano()] = true
	}
	if task, ok := events.Attr(m, conventions.Task); ok && m.Type.Name() == conventions.TaskType {
		f.tasks[task.Int64()] = true
	}
}

func (f *family) includes(m *store.Marker) bool {
	if parent, ok := events.Attr(m, conventions.PartOf); ok {
		return f.starts[startOf(parent.String())]
	}
	if root := &f.root.Marker; root.Type.Name() == conventions.RegionType {
		return m.Thread.String() == root.Thread.String() && m.Start.After(root.Start) && m.Start.Before(f.root.End())
	}
	task, ok := events.Attr(m, conventions.InTask)
	return ok && f.tasks[task.Int64()]
}

// advice says why an interval has no trace, or not a whole one.
func advice(ctx context.Context, src analysis.Source, in *events.Interval, untraced time.Duration, read *analysis.Outcome) string {
	pauses, err := analysis.Collect(src.View.Pauses(ctx, in.Window()))
	if read.Note(err); slices.ContainsFunc(pauses, func(p store.Pause) bool { return p.Reason == conventions.FlightRecorderTaken }) {
		return "Something else in the program held Go's one flight recorder. Stop that, and the recorder takes it over."
	}
	if in.Session.Imported {
		return "Only a Go execution trace can say more. Import one that covers it, or record with recorder.Options{Trace: true}."
	}
	threshold, _ := time.ParseDuration(in.Session.Labels[conventions.TraceThreshold])
	switch {
	case threshold == 0:
		return "To see where the next one spends its time, start the recorder with recorder.Options{Trace: true}."
	case in.Duration < threshold:
		return fmt.Sprintf("It took less than the recorder's SlowThreshold of %s. Lower that to trace ones like it.", term.Duration(threshold))
	case in.State == events.InProgress && in.Session.End.Sub(in.Start) < threshold+events.MaxAssumed, in.State == events.Finished && time.Since(in.End()) < events.MaxAssumed:
		return "Its trace is stored within two seconds. Ask again."
	case untraced < in.Duration && isEvicted(ctx, src, in.Window()):
		return "Its records are evicted, and only this much of its trace was kept. A larger budget keeps more."
	case in.Session.Status == store.Crashed && in.Session.End.Sub(in.End())+untraced < threshold+2*events.MaxAssumed:
		return "The process died before the last of its trace was stored."
	case in.Duration > time.Minute && untraced < in.Duration-time.Minute/2:
		return "Of a long interval, only the first minute and the last seconds are traced."
	}
	return "Its trace was evicted, or skipped to keep traces within their share of the store: see the counter " + conventions.TracesSkipped +
		". A larger budget, or a higher SlowThreshold, leaves more room."
}
