package postmortem

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/crashreport"
	"github.com/profstore/profstore/internal/owncode"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// Stacks are the goroutines as they were last seen, grouped by where they were.
type Stacks struct {
	Time  time.Time `json:"time"`
	Count int64     `json:"count"`
	// Since is the time of the earlier profile that growth is measured from, if there is one.
	Since  time.Time    `json:"since,omitzero"`
	Groups []StackGroup `json:"groups"` // the largest, and before them those that wait for a lock
}

// A StackGroup is the goroutines that have the same calls of the program's own, and wait in the same way.
type StackGroup struct {
	Count  int64             `json:"count"`
	Growth int64             `json:"growth"`
	Stack  crashreport.Stack `json:"stack"`
}

// A census is groups by their key.
type census map[string]*StackGroup

// add goes by the frames that a crash report and a profile both have.
func (c census) add(stack crashreport.Stack, count int64) {
	var key strings.Builder
	key.WriteString(stack.Callee())
	site := stack.Site()
	for _, f := range stack {
		if !owncode.IsRuntime(f.Function) && (site == nil || !owncode.IsLibrary(f.Function, f.File)) {
			name, _, _ := strings.Cut(f.Function, "[")
			fmt.Fprintf(&key, "\n%s:%d", name, f.Line)
		}
	}
	if c[key.String()] == nil {
		c[key.String()] = &StackGroup{Stack: stack}
	}
	c[key.String()].Count += count
}

func (g *gatherer) goroutines() {
	q := g.all
	q.Kind, q.After = store.Goroutine, g.stretch.after
	var taken []time.Time
	analysis.Each(&g.read, g.view.ProfileInfos(g.ctx, q), analysis.Always(func(p store.ProfileInfo) { taken = append(taken, p.Time) }))
	slices.SortFunc(taken, time.Time.Compare)

	s, now := &Stacks{Time: g.Ended}, census{}
	if g.Crash != nil && len(g.Crash.Dump) > 0 {
		for _, goroutine := range g.Crash.Dump {
			now.add(goroutine.Stack, 1)
		}
	} else if len(taken) > 0 {
		s.Time, taken = taken[len(taken)-1], taken[:len(taken)-1]
		now = g.censusAt(q, s.Time)
	}
	var before census
	if len(taken) > 0 {
		from, _ := slices.BinarySearchFunc(taken, s.Time.Add(-trendLength), time.Time.Compare)
		s.Since = taken[min(from, len(taken)-1)]
		before = g.censusAt(q, s.Since)
	}
	for key, group := range now {
		if earlier := before[key]; earlier != nil {
			group.Growth = group.Count - earlier.Count
		} else if before != nil {
			group.Growth = group.Count
		}
		s.Count, s.Groups = s.Count+group.Count, append(s.Groups, *group)
	}
	if len(s.Groups) > 0 {
		slices.SortFunc(s.Groups, compareGroups)
		s.Groups, g.Stacks = s.Groups[:min(len(s.Groups), g.opts.Limit)], s
	}
}

func (g *gatherer) censusAt(q store.Query, at time.Time) census {
	c := census{}
	q.Since, q.Until = at, at.Add(1)
	analysis.Each(&g.read, g.view.Profiles(g.ctx, q), analysis.Always(func(p store.StoredProfile) {
		for _, sample := range p.Samples {
			c.add(crashreport.StackOf(sample.Stack), sample.Values[0])
		}
	}))
	return c
}

// compareGroups puts those first that wait for a lock, of which two are enough for a deadlock. Then come
// the program's own, since a server has one of the library's for each connection.
func compareGroups(a, b StackGroup) int {
	rank := func(g StackGroup) int {
		switch {
		case g.Stack.Site() == nil:
			return 2
		case g.Stack.IsStuck():
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Count, a.Count), slices.CompareFunc(a.Stack, b.Stack, func(a, b Frame) int {
		return cmp.Or(cmp.Compare(a.Function, b.Function), cmp.Compare(a.Line, b.Line))
	}))
}

func (p printer) goroutines() {
	s := p.Stacks
	if s == nil {
		return
	}
	heading := "Goroutines at " + p.before(s.Time)
	if !s.Time.Before(p.Ended) {
		heading = "Goroutines at the end"
	}
	var shown int64
	var rows [][]string
	for _, g := range s.Groups {
		row := []string{term.Number(g.Count)}
		if !s.Since.IsZero() {
			row = append(row, fmt.Sprintf("%+d", g.Growth))
		}
		shown, rows = shown+g.Count, append(rows, append(row, p.whereIs(g.Stack)))
	}
	if heading += fmt.Sprintf(" (%s of %s)", term.Number(shown), term.Number(s.Count)); !s.Since.IsZero() {
		heading += ", with their growth since " + p.before(s.Since)
	}
	p.topic("goroutines", "%s:", heading)
	p.rows(len(rows[0])-1, rows)
}

// waits has plain words for the runtime's functions that a program's own code calls to wait.
var waits = map[string]string{
	"runtime.chansend1": "a channel send", "runtime.chanrecv1": "a channel receive", "runtime.chanrecv2": "a channel receive",
	"runtime.selectgo": "a select", "runtime.block": "a select",
}

// whereIs says in one line where a goroutine is.
func (p printer) whereIs(stack crashreport.Stack) string {
	site := cmp.Or(stack.Site(), stack.Root())
	if site == nil {
		return "the runtime"
	}
	where := p.describe(*site)
	if callee := stack.Callee(); callee != "" && (waits[callee] != "" || !owncode.IsRuntime(callee)) {
		where += ", in " + cmp.Or(waits[callee], callee)
	}
	return where
}

func (p printer) describe(f Frame) string { return p.out.Function(f.Function) + " " + place(f) }

// ownCallers returns the next few frames of the program's own after the innermost.
func ownCallers(stack crashreport.Stack) []Frame {
	const most = 3
	own := slices.DeleteFunc(slices.Clone(stack), func(f Frame) bool { return owncode.IsLibrary(f.Function, f.File) })
	return own[min(len(own), 1):min(len(own), 1+most)]
}
