package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) changesCommand() *cobra.Command {
	var question report.ChangesQuestion
	cmd := &cobra.Command{
		Use:   "changes",
		Short: "Find what got slower or faster, and when",
		Long: `Find the functions whose share of the selection stepped up or down, the most
significant first. Each step is reported once, for the function that explains
it, and not for its callers and callees.

Every function is tested at every moment, and the threshold allows for that:
where nothing changed, expect a false alarm in at most 2 searches in 100. Each
name is searched on its own. To compare two runs or names, use diff.`,
		Example: `  profstore changes --name api --since 7d
  profstore changes --type alloc_space`,
	}
	addFlags(cmd, question.Params()...)
	return a.readingStacks(cmd, func(q *query) error {
		c, err := question.Answer(q.ctx, q.Source)
		if report.Failed(err) {
			return answerEmpty(a, q, err, c)
		}
		if _ = tolerate(err); a.json {
			return printJSON(c)
		}
		if c.Searched.Moments > 0 {
			printChanges(c)
		}
		return nil
	})
}

func printChanges(c *report.ChangesAnswer) {
	searched := c.Searched
	scope := fmt.Sprintf("%s, from %s to %s", term.Count(searched.Functions, "function"), term.Time(searched.First), term.Time(searched.Last))
	if len(c.Found) == 0 {
		explain("Nothing changed: no share of %s stepped by more than noise among %s.", c.Title(), scope)
		return
	}
	explain("%s: %s among %s", c.Title(), term.Count(len(c.Found), "change"), scope)
	for _, change := range c.Shown {
		name, direction := term.Clean(change.Function), "rose"
		if width := terminalWidth(); width > 0 {
			name = term.Shorten(name, width)
		}
		if change.After < change.Before {
			direction = "fell"
		}
		say("\n%s", name)
		explain("  %s from %.1f%% to %.1f%% at %s (p %s)", direction, 100*change.Before, 100*change.After, term.Time(change.At), formatP(change.P))
		if change.Began || change.Restart {
			explain("  when %s", describeStart(report.Start{Session: change.Session, Name: change.Name, NewLabels: change.NewLabels, Restart: change.Restart}))
		} else {
			explain("  during session %v of %s", change.Session, change.Name)
		}
	}
}

func formatP(p float64) string {
	if p < 1e-6 {
		return "< 0.000001"
	}
	return fmt.Sprintf("= %.6f", p)
}
