package render

import (
	"fmt"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// fewMoments is the length below which half of a history is too near its ends to show a step.
const fewMoments = 2 * analysis.MinMoments

// ChangesVerdict says how many changes a search found, and where it looked.
func ChangesVerdict(c *analysis.Changes, searched analysis.Examined, clock func(time.Time) string) string {
	scope := fmt.Sprintf("%s, from %s to %s", term.Count(searched.Functions, "function"), clock(searched.First), clock(searched.Last))
	if len(c.Found) == 0 {
		verdict := fmt.Sprintf("Nothing changed: no share of %s stepped by more than noise among %s.", c.Title(), scope)
		if searched.Moments < fewMoments {
			verdict += fmt.Sprintf(" That rests on only %d profiles or summaries, so a step may be missed; `profstore diff` compares two runs.", searched.Moments)
		} else if !searched.BlindUntil.IsZero() {
			verdict += fmt.Sprintf(" The summaries are too wide to show a step before %s; `profstore diff` compares two runs.", clock(searched.BlindUntil))
		}
		return verdict
	}
	return fmt.Sprintf("%s: %s among %s", c.Title(), term.Count(len(c.Found), "change"), scope)
}

// Occasion says what happened at a change, as in "when session 2 of api began".
func Occasion(c *analysis.Change) string {
	if c.Began || c.Restart {
		return "when " + DescribeStart(analysis.Start{Session: c.Session, Name: c.Name, NewLabels: c.NewLabels, Restart: c.Restart})
	}
	return fmt.Sprintf("during session %v of %s", c.Session, c.Name)
}

// Changes describes some of the changes that a search found.
func (s Screen) Changes(c *analysis.Changes, shown []analysis.Change, searched analysis.Examined) {
	s.Explain("%s", ChangesVerdict(c, searched, term.Time))
	for _, change := range shown {
		name, direction := term.Clean(change.Function), "rose"
		if width := s.Columns; width > 0 {
			name = term.Shorten(name, width)
		}
		if change.After < change.Before {
			direction = "fell"
		}
		s.Say("\n%s", name)
		s.Explain("  %s from %.1f%% to %.1f%% at %s (p %s)", direction, 100*change.Before, 100*change.After, term.Time(change.At), FormatP(change.P))
		s.Explain("  %s", Occasion(&change))
		if change.Width > 0 {
			s.Explain("  as dated by summaries of %s", term.Duration(change.Width))
		}
	}
}

// FormatP words the chance of a change, as in "= 0.000120".
func FormatP(p float64) string {
	if p < 1e-6 {
		return "< 0.000001"
	}
	return fmt.Sprintf("= %.6f", p)
}
