package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) topCommand() *cobra.Command {
	var question report.TopQuestion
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
	addFlags(cmd, question.Params()...)
	return a.readingStacks(cmd, func(q *query) error { return a.printTop(q, &question) })
}

func (a *app) printTop(q *query, question *report.TopQuestion) error {
	top, err := question.Answer(q.ctx, q.Source)
	if report.Failed(err) {
		return answerEmpty(a, q, err, top)
	}
	if _ = tolerate(err); top.Rows == 0 && top.Total == 0 {
		q.explainNoSamples()
	}
	if a.json {
		return printJSON(top)
	}
	say("%s; top %d of %s", term.Clean(top.Summary(top.Total)), len(top.Functions), term.Count(top.Rows, question.By))
	table := term.NewTable(">SELF", ">SELF%", ">TOTAL", ">TOTAL%", strings.ToUpper(question.By))
	table.Fit(terminalWidth())
	for _, f := range top.Functions {
		table.Add(top.Format(f.Self), term.Percent(f.Self, top.Total), top.Format(f.Total), term.Percent(f.Total, top.Total), f.Name)
	}
	return table.Print(os.Stdout)
}
