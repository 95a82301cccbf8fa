package explain

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
)

const (
	nameWidth   = 60
	stackFrames = 5 // that are shown under a part
)

// merge adds up the parts that the same words would describe, and keeps the stacks of the longest.
func merge(parts []Part) (merged []Part) {
	positions := map[[3]string]int{}
	for _, p := range parts {
		key := [3]string{p.Doing, p.Function, p.ByFunction}
		if i, known := positions[key]; known {
			merged[i].Duration += p.Duration
		} else {
			positions[key], merged = len(merged), append(merged, p)
		}
	}
	slices.SortStableFunc(merged, func(a, b Part) int { return cmp.Compare(b.Duration, a.Duration) })
	return merged
}

// Short drops the import path, as a reader of code would.
func Short(function string) string {
	name, _, _ := strings.Cut(function, "[")
	return function[strings.LastIndex(name, "/")+1:]
}

// describe gives "waiting for a mutex in cart.Get, released by cart.reload".
func (p *Part) describe() string {
	text := p.Doing
	if p.Function != "" {
		text += " in " + Short(p.Function)
	}
	switch {
	case p.ByFunction == "":
	case p.Doing == mutex.doing:
		text += ", released by " + Short(p.ByFunction)
	default:
		text += ", woken by " + Short(p.ByFunction)
	}
	return text
}

func (r *Report) summary() string {
	whole := term.Duration(r.Duration)
	parts := slices.DeleteFunc(merge(r.Parts), func(p Part) bool { return p.Doing == untraced.doing })
	if len(parts) == 0 {
		return "No trace covers its " + whole
	}
	part := term.Duration(parts[0].Duration)
	if number, unit, _ := strings.Cut(part, " "); strings.HasSuffix(whole, " "+unit) {
		part = number
	}
	return part + " of " + whole + " " + parts[0].describe()
}

// Print writes the report for a terminal of so many columns, or of any for 0. limit is the most rows
// of a list.
func (r *Report) Print(w io.Writer, columns, limit int) error {
	return r.Sheet(limit, render.Style{Time: render.PreciseTime, Function: Short}).Print(w, render.Layout{Columns: columns, NameWidth: nameWidth})
}

// Sheet puts the report in words. limit is the most rows of a list.
func (r *Report) Sheet(limit int, style render.Style) *render.Sheet {
	p := printer{&render.Sheet{Style: style}, r, limit}
	p.topic("summary", "%s.", r.Summary)
	p.identity()
	if len(r.Panic) > 0 {
		p.section("It panicked in:")
		p.out.Rows(0, [][]string{{path(r.Panic)}})
	}
	p.parts()
	if 100*r.spentIn(Running) >= r.Duration {
		p.functions("Its CPU time", r.CPU)
	}
	p.functions("CPU time of all requests to its route, at about that time", r.RouteCPU)
	p.goroutines()
	p.markers()
	if r.Advice != "" {
		p.section("%s", r.Advice)
	}
	return p.out
}

type printer struct {
	out *render.Sheet
	*Report
	limit int
}

func (p printer) section(format string, args ...any) { p.topic("", format, args...) }

// topic starts a section that the web page knows by name.
func (p printer) topic(name, format string, args ...any) {
	p.out.Begin(name)
	p.out.Line(format, args...)
}

func (p printer) more(shown, all int) {
	if all > shown {
		p.out.Line("  and %s more", term.Number(all-shown))
	}
}

func (p printer) identity() {
	p.topic("identity", "%s", strings.TrimSpace(p.Name+"  "+p.Text))
	about := fmt.Sprintf("%s began at %s, in session %v", p.ID, p.out.Time(p.Start), p.Session)
	if p.Goroutine != 0 {
		about += fmt.Sprint(" on goroutine ", p.Goroutine)
	}
	p.out.Line("%s%s.", about, map[events.IntervalState]string{events.InProgress: ", and is still running", events.NeverFinished: ", and never finished"}[p.State])
}

// path shows the program's innermost calls in a stack, and the one that they made.
func path(stack []string) string {
	var names []string
	last := lastIndex(stack, isProgram)
	for i, name := range stack {
		if isProgram(name) || (i == last+1 || last < 0) && !strings.HasPrefix(name, "runtime.asyncPreempt") {
			names = append(names, Short(name))
		}
	}
	if len(names) > stackFrames {
		names = append([]string{"…"}, names[len(names)-stackFrames:]...)
	}
	return strings.Join(names, " > ")
}

func (p printer) parts() {
	parts := merge(p.Parts)
	if len(parts) == 0 || len(parts) == 1 && parts[0].Doing == untraced.doing {
		return
	}
	p.topic("parts", "Its time:")
	var rows [][]string
	rest := p.Duration
	for _, part := range parts[:min(len(parts), p.limit)] {
		if 200*part.Duration < p.Duration {
			break
		}
		rest -= part.Duration
		rows = append(rows, []string{term.Duration(part.Duration), term.Percent(int64(part.Duration), int64(p.Duration)), part.describe()})
		if 10*part.Duration >= p.Duration && len(part.Stack) > 0 {
			rows = append(rows, []string{"", "", "  at " + path(part.Stack)})
			if len(part.By) > 0 {
				rows = append(rows, []string{"", "", "  by " + path(part.By)})
			}
		}
	}
	if 200*rest >= p.Duration {
		rows = append(rows, []string{term.Duration(rest), term.Percent(int64(rest), int64(p.Duration)), "in smaller parts"})
	}
	p.out.Rows(2, rows)
	if i := slices.IndexFunc(p.Parts, func(p Part) bool { return p.Assumed }); i >= 0 && 100*p.Parts[i].Duration >= p.Duration {
		p.out.Line("The trace ends %s earlier, during a wait that is taken to have gone on.", term.Duration(p.Parts[i].Duration))
	}
}

func (p printer) functions(heading string, all []FunctionTime) {
	var rows [][]string
	for _, f := range all[:min(len(all), p.limit)] {
		rows = append(rows, []string{term.Duration(f.Duration), cmp.Or(p.out.Function(f.Function), "<unknown>")})
	}
	if len(rows) > 0 {
		p.section("%s:", heading)
		p.out.Rows(1, rows)
	}
}

func (p printer) goroutines() {
	var rows [][]string
	for _, g := range p.Goroutines {
		parts := merge(g.Parts)
		if len(rows) == p.limit || len(parts) == 0 || 100*max(g.Waited, parts[0].Duration) < p.Duration {
			continue
		}
		var how []string
		if g.Started {
			how = append(how, "started")
		}
		if g.Waited > 0 {
			how = append(how, "waited "+term.Duration(g.Waited))
		}
		rows = append(rows, []string{fmt.Sprint(g.ID), strings.Join(how, ", "), "it spent " + term.Duration(parts[0].Duration) + " " + parts[0].describe()})
	}
	if len(rows) > 0 {
		p.section("Goroutines that it started or waited for:")
		p.out.Rows(1, rows)
		p.more(len(rows), len(p.Goroutines))
	}
}

func (p printer) markers() {
	var rows [][]string
	for _, m := range p.Markers[:min(len(p.Markers), 4*p.limit)] {
		text := m.Text
		if m.Duration != nil {
			text = strings.TrimSpace(text + " took " + term.Duration(*m.Duration))
		} else if m.Phase == markers.Start {
			text = strings.TrimSpace(text + " did not finish")
		}
		rows = append(rows, []string{"+" + term.Duration(max(m.Time.Sub(p.Start), time.Duration(0))), m.Name, text})
	}
	if len(rows) > 0 {
		p.topic("markers", "Its log lines and spans:")
		p.out.Rows(1, rows)
		p.more(len(rows), len(p.Markers))
	}
}
