package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/crashes"
	"github.com/profstore/profstore/internal/render"
)

func (a *app) crashesCommand() *cobra.Command {
	var (
		asked  crashes.Question
		follow bool
	)
	cmd := &cobra.Command{
		Use:   "crashes",
		Short: "Group crashes by their cause",
		Long: `Group crashes by their cause, most frequent first: panics, fatal errors, native faults,
failing exits, likely OOM kills, hangs and unknown deaths. A group has the same signature
in every version, and is marked NEW if only the latest version has it.

The counts outlive eviction. "profstore postmortem SIGNATURE" shows a group's latest crash.`,
		Example: `  profstore crashes --name api --since 7d
  profstore crashes --follow --json`,
	}
	addFlags(cmd, asked.Params()...)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "print each new crash, until interrupted")
	return a.reading(cmd, func(q *query) error {
		if follow {
			return a.followCrashes(q)
		}
		return a.printCrashes(q, &asked)
	})
}

func (a *app) printCrashes(q *query, asked *crashes.Question) error {
	groups, err := asked.Answer(q.ctx, q.Source)
	if err := tolerate(err); err != nil {
		return err
	}
	switch {
	case len(groups) > 0:
	case !q.selectsSessionsOfAnyStatus(): // a misspelt name must not pass for good news
		q.explainEmpty()
	case !a.json:
		note("No selected session has crashed.")
	}
	if a.json {
		return printJSON(groups)
	} else if len(groups) == 0 {
		return nil
	}
	if crashes.Print(screen(), groups); isTerminal(os.Stdout) {
		note("\nTry: profstore postmortem %s", groups[0].Signature)
	}
	return nil
}

func (a *app) followCrashes(q *query) error {
	err := crashes.Follow(q.ctx, q.Source, func(c crashes.Crash) error {
		if a.json {
			return render.WriteLines(os.Stdout, []crashes.Crash{c})
		}
		_, err := fmt.Println(c)
		return err
	})
	if errors.Is(err, context.Canceled) {
		return nil // an interrupt is how following ends
	}
	return err
}
