package postmortem

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const (
	messageLines = 4
	nameWidth    = 44
	cellWidth    = 120
	trendSteps   = 30
)

// Print writes the report for a terminal of so many columns, or of any for 0. limit is the most
// frames of a stack.
func (r *Report) Print(w io.Writer, columns, limit int) error {
	style := render.Style{Time: term.Time, Function: func(name string) string { return term.Shorten(term.Clean(name), nameWidth) }}
	return r.Sheet(limit, style).Print(w, render.Layout{Columns: columns, NameWidth: nameWidth, CellWidth: cellWidth})
}

// Sheet puts the report in words. limit is the most frames of a stack.
func (r *Report) Sheet(limit int, style render.Style) *render.Sheet {
	p := printer{&render.Sheet{Style: style}, r}
	p.out.Begin("ending")
	p.ending()
	if r.Crash != nil {
		p.crash(limit)
		p.stderr(limit)
	}
	if r.CPU != nil {
		heading := "Hottest in the last "
		if r.Kept {
			heading = "Hottest in about the last "
		}
		p.hot("cpu", heading+term.Duration(r.stretch.end.Sub(r.CPU.Since)), r.CPU)
	} else if r.Session.Profiles+r.Session.Samples == 0 {
		p.section("It has no profile, so its hottest functions are unknown.")
	}
	for _, pause := range r.Pauses {
		p.line("  (from %s there is a gap: %s)", p.before(pause.Start), pause.Reason)
	}
	p.memory()
	if r.Heap != nil && r.Kept {
		p.hot("heap", fmt.Sprintf("Heap in use, on average over about the last %s", term.Duration(r.stretch.end.Sub(r.Heap.Since))), r.Heap)
	} else if r.Heap != nil {
		p.hot("heap", fmt.Sprintf("Heap in use, as of the last collection before %s", p.before(r.Heap.Since)), r.Heap)
	}
	p.goroutines()
	p.lastMarkers()
	p.unfinished()
	return p.out
}

type printer struct {
	out *render.Sheet
	*Report
}

func (p printer) line(format string, args ...any) { p.out.Line(format, args...) }
func (p printer) rows(right int, rows [][]string) { p.out.Rows(right, rows) }

func (p printer) section(format string, args ...any) { p.topic("", format, args...) }

// topic starts a section that the web page knows by name.
func (p printer) topic(name, format string, args ...any) {
	p.out.Begin(name)
	p.line(format, args...)
}

// before says how long before the end a moment was.
func (p printer) before(t time.Time) string {
	if d := p.Ended.Sub(t); d >= time.Millisecond {
		return "-" + term.Duration(d)
	}
	return "0 ms"
}

func (p printer) ending() {
	s := p.Session
	about := []string{s.Name}
	for _, key := range []string{"version", "host", "pid"} {
		if value, ok := s.Labels[key]; ok {
			about = append(about, key+"="+value)
		}
	}
	if s.Ending.IsCrash() {
		about = append(about, "signature="+s.Ending.Signature)
	}
	p.line("Session %v: %s", s.ID, strings.Join(about, " "))
	p.howItEnded(fmt.Sprintf("at %s, after %s", p.out.Time(p.Ended), term.Duration(p.length)))
	p.kept()
	if p.ClockStep > 0 {
		p.line("Its clock stepped back by about %s. The times below allow for that.", term.Duration(p.ClockStep))
	}
	if p.Dropped > 0 {
		p.line("The recorder could not write at least %s, so this may be incomplete.", term.Count(p.Dropped, "record"))
	}
}

func (p printer) hot(topic, heading string, h *Hot) {
	base, factor := store.ValueType{Unit: h.Unit}.Base()
	total := term.Value(h.Total, base, factor)
	if h.Kind != store.Heap {
		total += " of " + h.Type
	}
	p.topic(topic, "%s (%s):", heading, total)
	var rows [][]string
	share := h.SampledShare()
	for _, f := range h.Functions {
		if f.Name == conventions.NotSampled && share != "" { // it is no function, and the note below has it
			continue
		}
		rows = append(rows, []string{term.Value(f.Self, base, factor), term.Percent(f.Self, h.Total), p.out.Function(f.Name)})
	}
	p.rows(2, rows)
	if h.Recorder > 0 {
		p.line("  (%s of it is the recorder's own)", term.Value(h.Recorder, base, factor))
	}
	if share != "" {
		p.line("  (%s)", share)
	}
}

func (p printer) memory() {
	var rows [][]string
	var since time.Time
	add := func(name string, t *Trend, format func(int64) string, note string) {
		if t != nil {
			since = t.Points[0].Time
			levels := slices.Compact([]string{format(t.Points[0].Value), format(t.Last())})
			rows = append(rows, []string{name, term.Sparkline(t.Steps(trendSteps, p.stretch.end)), strings.Join(levels, " to ") + note})
		}
	}
	if m := p.Memory; m != nil {
		var limit string
		if m.Limit > 0 {
			limit = " of " + term.Bytes(m.Limit)
		}
		add("resident", m.RSS, term.Bytes, limit)
		add("heap", m.Heap, term.Bytes, "")
	}
	if add("goroutines", p.Goroutines, term.Number, ""); len(rows) > 0 {
		p.topic("memory", "Memory over the last %s:", term.Duration(p.stretch.end.Sub(since)))
		p.rows(0, rows)
	}
}

func (p printer) lastMarkers() {
	var rows [][]string
	for _, m := range p.Markers {
		rows = append(rows, p.markerRow(m))
	}
	if len(rows) > 0 {
		p.topic("markers", "Last markers and log lines:")
		p.rows(1, rows)
	}
}

func (p printer) markerRow(m render.Marker) []string {
	text := m.Text
	if m.Duration != nil {
		text = strings.TrimSpace(text + " in " + term.Duration(*m.Duration))
	}
	return []string{p.before(p.timeOf(m)), m.Name, text}
}

func (p printer) unfinished() {
	if len(p.Unfinished) == 0 {
		return
	}
	heading := "Never finished"
	if p.Cause == Running {
		heading = "In progress"
	}
	if p.UnfinishedCount > len(p.Unfinished) {
		heading += fmt.Sprintf(" (the oldest of %s)", term.Number(p.UnfinishedCount))
	}
	p.topic("unfinished", "%s:", heading)
	var rows [][]string
	for _, u := range p.Unfinished {
		if rows = append(rows, p.markerRow(u.Marker)); len(u.Frames) > 0 {
			rows = append(rows, []string{"", "", fmt.Sprintf("at %s: %s", p.before(u.Seen), p.whereIs(u.Frames))})
			for _, f := range ownCallers(u.Frames) {
				rows = append(rows, []string{"", "", "  from " + p.describe(f)})
			}
		}
	}
	p.rows(1, rows)
}
