package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
)

func (a *app) countersCommand() *cobra.Command {
	var asked question.Counters
	cmd := &cobra.Command{
		Use:   "counters",
		Short: "List or sum up counters, such as memory in use",
		Long:  "List the values of counters by time. With --json there is one object a line.",
		Example: `  profstore counters --session last --summary
  profstore counters --counter heap --since 5m --follow`,
	}
	addFlags(cmd, asked.Params()...)
	addFollowFlag(cmd, &asked.Listing, "values")
	a.reading(cmd, func(q *query) error {
		ifEmpty := func() { q.explainNoCounters(asked.Name) }
		if asked.Summary {
			return printList(a, q, &asked.Listing, asked.Summarise, render.CounterGroupTable(), ifEmpty)
		}
		return printList(a, q, &asked.Listing, asked.List, render.CounterTable(), ifEmpty)
	})
	cmd.Flags().Lookup("type").Usage = "the same as --counter `name`"
	return cmd
}
