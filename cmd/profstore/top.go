package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
)

func (a *app) topCommand() *cobra.Command {
	var asked question.Top
	cmd := &cobra.Command{
		Use:   "top",
		Short: "List the costliest functions",
		Long: `List the costliest functions of the selection. SELF is spent in the function
itself, and TOTAL in it and all that it calls.

CPU time and other rates add up. Allocations and other cumulative values give
their growth within the window. Heap in use and other snapshots are added across
sessions and averaged over time.`,
		Example: `  profstore top --name api --since 2h
  profstore top --session last --type alloc_space
  profstore top --focus 'main\.handle' --by line`,
	}
	addFlags(cmd, asked.Params()...)
	return a.readingStacks(cmd, func(q *query) error { return a.printTop(q, &asked) })
}

func (a *app) printTop(q *query, asked *question.Top) error {
	top, err := asked.Answer(q.ctx, q.Source)
	if analysis.Failed(err) {
		return answerEmpty(a, q, err, top)
	}
	if _ = tolerate(err); top.Rows == 0 && top.Total == 0 {
		q.explainNoSamples()
	}
	if a.json {
		return printJSON(top)
	}
	return screen().Top(top.Top, top.Rows, asked.By)
}
