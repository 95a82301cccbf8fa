package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) changesCommand() *cobra.Command {
	var limit uint
	minChange := percentage(report.DefaultMinChange)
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
	cmd.Flags().UintVarP(&limit, "limit", "n", 0, "show this many changes (default all)")
	cmd.Flags().Var(&minChange, "min-change", "leave out the steps below this `percent` of the total")
	return a.readingStacks(cmd, func(q *query) error {
		c, err := report.NewChanges(q.ctx, q.source(), float64(minChange))
		if c == nil {
			return answerEmpty(a, q, err, []report.Change{})
		}
		if err := tolerate(err); err != nil {
			return err
		}
		searched := noteUnsearched(c)
		if a.json {
			return printJSON(firstOf(c.Found, limit))
		}
		if searched.Moments > 0 {
			printChanges(c, searched, limit)
		}
		return nil
	})
}

// noteUnsearched tells of the names that had too little data, and sums up the others.
func noteUnsearched(c *report.Changes) (searched report.Examined) {
	var short, sparse []string
	for _, e := range c.Examined {
		switch {
		case e.Moments < report.MinMoments:
			short = append(short, fmt.Sprintf("%s has %d", term.Clean(e.Name), e.Moments))
		case e.Functions == 0:
			sparse = append(sparse, term.Clean(e.Name))
		default:
			if searched.Moments == 0 || e.First.Before(searched.First) {
				searched.First = e.First
			}
			if e.Last.After(searched.Last) {
				searched.Last = e.Last
			}
			searched.Moments, searched.Functions = searched.Moments+e.Moments, searched.Functions+e.Functions
		}
	}
	if len(short) > 0 {
		note("Too few profiles to search: it takes %d at different times, and %s.\nTo compare two runs, use `profstore diff`.", report.MinMoments, term.Some(short, 3))
	}
	if len(sparse) > 0 {
		note("Too few samples to search in %s.", term.Some(sparse, 3))
	}
	return searched
}

func printChanges(c *report.Changes, searched report.Examined, limit uint) {
	scope := fmt.Sprintf("%s, from %s to %s", term.Count(searched.Functions, "function"), term.Time(searched.First), term.Time(searched.Last))
	if len(c.Found) == 0 {
		explain("Nothing changed: no share of %s stepped by more than noise among %s.", c.Title(), scope)
		return
	}
	explain("%s: %s among %s", c.Title(), term.Count(len(c.Found), "change"), scope)
	for _, change := range firstOf(c.Found, limit) {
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
