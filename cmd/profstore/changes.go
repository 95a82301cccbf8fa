package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
)

func (a *app) changesCommand() *cobra.Command {
	var asked question.Changes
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
	addFlags(cmd, asked.Params()...)
	return a.readingStacks(cmd, func(q *query) error {
		c, err := asked.Answer(q.ctx, q.Source)
		if analysis.Failed(err) {
			return answerEmpty(a, q, err, c)
		}
		if _ = tolerate(err); a.json {
			return printJSON(c)
		}
		if c.Searched.Moments > 0 {
			screen().Changes(c.Changes, c.Shown, c.Searched)
		}
		return nil
	})
}
