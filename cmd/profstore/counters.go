package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) countersCommand() *cobra.Command {
	var question report.CountersQuestion
	cmd := &cobra.Command{
		Use:   "counters",
		Short: "List or sum up counters, such as memory in use",
		Long:  "List the values of counters by time. With --json there is one object a line.",
		Example: `  profstore counters --session last --summary
  profstore counters --counter heap --since 5m --follow`,
	}
	addFlags(cmd, question.Params()...)
	addFollowFlag(cmd, &question.Listing, "values")
	a.reading(cmd, func(q *query) error {
		if question.Summary {
			table := term.NewTable(">SESSION", ">VALUES", ">FIRST", ">LAST", ">MIN", ">MAX", "COUNTER")
			return printList(a, q, &question.Listing, question.Summarise, table, counterGroupCells)
		}
		return printList(a, q, &question.Listing, question.List, term.NewTable("TIME", ">SESSION", ">VALUE", "COUNTER"), counterCells)
	})
	cmd.Flags().Lookup("type").Usage = "the same as --counter `name`"
	return cmd
}

func counterCells(v *report.CounterValue) []string {
	return []string{preciseTime(v.Time), v.Session.String(), v.Format(v.Value), v.Title()}
}

func counterGroupCells(g *report.CounterGroup) []string {
	return []string{g.Session.String(), term.Number(g.Count), g.Format(g.First), g.Format(g.Last), g.Format(g.Min), g.Format(g.Max), g.Title()}
}
