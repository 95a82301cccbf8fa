package postmortem

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/crashreport"
	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// howItEnded prints that, and what may be the reason.
func (p printer) howItEnded(when string) {
	switch exit := p.Session.Exit; {
	case p.Cause == Running:
		p.line("It is still running. It was last seen %s.", when)
	case p.Cause == Closed:
		p.closed(when)
	case p.Cause == Panic:
		p.line("It panicked %s.", when)
	case p.Cause == Fatal:
		p.line("It died of a fatal runtime error %s.", when)
	case p.Cause == Unknown:
		p.vanished(when)
	case p.Crash != nil && p.Crash.Exit != nil && !p.Crash.IsGo():
		p.seenByParent(when)
	case p.Crash != nil && p.Crash.IsGo():
		p.line("It was ended by a signal %s.", when)
	case exit != nil && exit.Signal != "":
		p.line("It was ended by %s %s.", exit.Signal, when)
	case exit != nil:
		p.line("It exited with code %d %s.", exit.Code, when)
	default:
		p.line("It exited with code 1 %s, through log.Fatal.", when)
	}
	e := p.Session.Ending
	if e == nil {
		return
	}
	if e.Cause == store.CauseHang {
		p.line("It had %s.", e.Title)
	}
	if e.LastWords != "" {
		p.line("Its last words: %s", e.LastWords)
	}
}

func (p printer) closed(when string) {
	switch s := p.Session; {
	case p.InputCut:
		p.line("Its input ended in the middle of a line %s.", when)
	case s.Imported && s.Profiles > 0: // files
		p.line("Its input ended %s.", when)
	case s.Imported:
		p.line("Its input ended %s. Whether its producer finished or was killed is not known.", when)
	default:
		p.line("It closed its session %s.", when)
	}
}

func (p printer) vanished(when string) {
	p.line("It vanished. It was last seen %s.", when)
	if p.Crash == nil {
		p.line("It left no report: a signal, an OOM kill, os.Exit and power loss look alike.")
	}
	if m := p.Memory; m != nil && m.NearLimit {
		p.line("Its memory was at %s of the limit, which suggests an OOM kill.", term.Percent(m.RSS.Last(), m.Limit))
	} else if e := p.Session.Ending; e != nil && e.Cause == store.CauseOOM {
		p.line("Its memory was close to the limit, which suggests an OOM kill.")
	}
}

func (p printer) seenByParent(when string) {
	p.line("It %s %s.", p.Crash.Exit, when)
	switch e := p.Crash.Exit; {
	case e.OOM == ending.OOMKnown:
		p.line("Its cgroup counted an OOM kill at that moment.")
	case e.OOM == ending.OOMLikely:
		p.line("An OOM kill is likely, but not certain.")
	case e.Signal == "SIGKILL":
		p.line("Nothing suggests an OOM kill.")
	}
}

func (p printer) crash(limit int) {
	c := p.Crash
	if c.Exit != nil && c.Message == "" && len(c.Stack) == 0 {
		return
	}
	p.out.Begin("crash")
	for i, line := range slices.Collect(strings.Lines(c.Message)) {
		if i == messageLines {
			p.line("  …")
			break
		}
		p.line("  %.400s", strings.TrimSpace(line))
	}
	if c.RaisedIn != "" && !strings.Contains(c.Message, "fatal error: ") {
		p.line("  The runtime sends its message only to standard error. It was raised in")
		if c.UsuallyMeans != "" {
			p.line("  %s, which usually means %s.", c.RaisedIn, c.UsuallyMeans)
		} else {
			p.line("  %s.", c.RaisedIn)
		}
	}
	if len(c.Stack) > 0 {
		p.stack(limit)
	}
}

// stack starts just above the crash site, which may lie under many of the runtime's frames.
func (p printer) stack(limit int) {
	c, frames := p.Crash, p.Crash.Stack
	var cycle, cycleEnd int
	if r := c.Recursion; r != nil {
		frames = slices.Concat(frames[:r.From], r.Cycle(frames), frames[r.To:])
		cycle, cycleEnd = len(r.Cycle(c.Stack)), len(frames)-len(c.Stack[r.To:])
	}
	site := slices.IndexFunc(frames, func(f Frame) bool { return f.Function == c.Function })
	from := max(site-limit/2, 0)
	if cycleEnd > from && cycleEnd-cycle < from+limit { // the whole cycle, and who began it
		from = min(from, cycleEnd-cycle)
		limit = max(limit, cycleEnd-from+2)
	}
	shown := frames[from:min(from+limit, len(frames))]
	var rows [][]string
	for i, f := range shown {
		rows = append(rows, []string{map[bool]string{true: ">"}[from+i == site], p.out.Function(f.Function), place(f)})
		if from+i+1 == cycleEnd {
			rows = append(rows, []string{"", repeats(c, cycle)})
		}
	}
	if heading := cmp.Or(c.Goroutine, c.Thread); len(shown) < len(frames) {
		p.line("  %s, %d of %d frames (--report prints all):", heading, len(shown), len(frames))
	} else {
		p.line("  %s:", heading)
	}
	p.rows(0, rows)
}

// repeats stands for a recursion. One that reaches the end of its stack was cut short.
func repeats(c *crashreport.Crash, functions int) string {
	calls := term.Count(c.Recursion.Calls, "call")
	if c.Recursion.To >= len(c.Stack)-1 && !c.IsGo() {
		calls = "at least " + calls
	}
	if functions == 1 {
		return "… " + calls + " of the function above"
	}
	return fmt.Sprintf("… %s of the %d functions above", calls, functions)
}

// place is where a frame's code is, in short.
func place(f Frame) string {
	if f.File == "" {
		return strings.TrimSuffix(path.Base(f.Binary), ".")
	}
	return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
}

// stderr prints the last lines of standard error, unless they are markers or the report itself.
func (p printer) stderr(limit int) {
	e := p.Crash.Exit
	if e == nil || len(e.Stderr) == 0 || p.Crash.IsGo() || slices.ContainsFunc(p.Markers, func(m render.Marker) bool { return m.Name == "stderr" }) {
		return
	}
	p.section("Last lines of standard error:")
	for _, line := range e.Stderr[max(len(e.Stderr)-limit, 0):] {
		p.line("  %.400s", line)
	}
}
