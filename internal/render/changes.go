package render

import (
	"fmt"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// Changes describes some of the changes that a search found.
func (s Screen) Changes(c *analysis.Changes, shown []analysis.Change, searched analysis.Examined) {
	scope := fmt.Sprintf("%s, from %s to %s", term.Count(searched.Functions, "function"), term.Time(searched.First), term.Time(searched.Last))
	if len(c.Found) == 0 {
		s.Explain("Nothing changed: no share of %s stepped by more than noise among %s.", c.Title(), scope)
		return
	}
	s.Explain("%s: %s among %s", c.Title(), term.Count(len(c.Found), "change"), scope)
	for _, change := range shown {
		name, direction := term.Clean(change.Function), "rose"
		if width := s.Columns; width > 0 {
			name = term.Shorten(name, width)
		}
		if change.After < change.Before {
			direction = "fell"
		}
		s.Say("\n%s", name)
		s.Explain("  %s from %.1f%% to %.1f%% at %s (p %s)", direction, 100*change.Before, 100*change.After, term.Time(change.At), formatP(change.P))
		if change.Began || change.Restart {
			s.Explain("  when %s", describeStart(analysis.Start{Session: change.Session, Name: change.Name, NewLabels: change.NewLabels, Restart: change.Restart}))
		} else {
			s.Explain("  during session %v of %s", change.Session, change.Name)
		}
	}
}

func formatP(p float64) string {
	if p < 1e-6 {
		return "< 0.000001"
	}
	return fmt.Sprintf("= %.6f", p)
}
