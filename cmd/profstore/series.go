package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
)

func (a *app) seriesCommand() *cobra.Command {
	var asked question.Series
	var csv bool
	cmd := &cobra.Command{
		Use:   "series",
		Short: "Draw the total, or one function, over time",
		Long: `Draw the total of the selection over time, or that of one function and all that
it calls. Restarts are marked on the axis.

In JSON and CSV, a step has the profiles that begin in it, so the steps add up
to the total of top. Snapshots, such as heap in use, are averaged over the step.`,
		Example: `  profstore series --name api --since 1d
  profstore series --function main.buildIndex --by version
  profstore series --type inuse_space --step 1h --csv`,
		PreRunE: func(*cobra.Command, []string) error {
			if csv && a.json {
				return usagef("give --csv or --json, not both")
			}
			return nil
		},
	}
	addFlags(cmd, asked.Params()...)
	cmd.Flags().BoolVar(&csv, "csv", false, "print CSV")
	a.completeFunction(cmd)
	return a.readingStacks(cmd, func(q *query) error {
		if !csv && !a.json {
			asked.Points = cmp.Or(asked.Points, screen().ChartSteps())
		}
		s, err := asked.Answer(q.ctx, q.Source)
		if analysis.Failed(err) {
			return answerEmpty(a, q, err, s)
		}
		_ = tolerate(err)
		if len(s.Lines) == 0 || s.Total == 0 && !q.Filter.KeepsAll() {
			q.explainNoSamples()
		}
		switch {
		case a.json:
			return printJSON(s)
		case csv:
			return render.WriteCSV(os.Stdout, s)
		}
		screen().Series(s)
		return nil
	})
}
