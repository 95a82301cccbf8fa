package crashes

import (
	"fmt"
	"strings"

	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
)

// Print writes a few lines for each group.
func Print(s render.Screen, groups []*Group) {
	for i, g := range groups {
		if i > 0 {
			s.Explain("")
		}
		heading := fmt.Sprintf("%s  %s", g.Signature, Times(g.Count))
		if g.New {
			heading += ", NEW in " + strings.Join(g.Versions, ", ")
		}
		s.Explain("%s", heading)
		s.Explain("  %s", g.Title)
		if g.Function != "" && !strings.Contains(g.Title, g.Function) {
			s.Explain("  in %s", g.Function)
		}
		s.Explain("  %s", strings.TrimSpace(term.Some(g.Names, 4)+" "+term.Some(g.Versions, 6)))
		when := term.Time(g.First)
		if last := term.Time(g.Last); last != when {
			when += " to " + last
		}
		s.Explain("  %s  %s", g.Trend.sparkline(), when)
	}
}

// Times words a number of crashes.
func Times(n int) string {
	if n == 1 {
		return "1 crash"
	}
	return term.Number(n) + " crashes"
}

// sparkline shows a step with no crash as a gap, to tell it from one with few.
func (t Trend) sparkline() string {
	levels := make([]int64, len(t.Counts))
	for i, n := range t.Counts {
		if levels[i] = n; n == 0 {
			levels[i] = -1
		}
	}
	return term.Sparkline(levels)
}

// String is one line for a follower.
func (c Crash) String() string {
	line := fmt.Sprintf("%s  %s  %s (session %v)  %s", term.Time(c.Time), c.Signature, strings.TrimSpace(c.Name+" "+c.Version), c.Session, c.Title)
	if c.Function != "" && !strings.Contains(c.Title, c.Function) {
		line += ", in " + c.Function
	}
	if c.FirstOfItsKind {
		line += " [first of its kind]"
	}
	return term.Clean(line)
}
