package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type topOptions struct {
	limit    uint
	sort, by string
}

var groupings = map[string]report.Grouping{"function": report.ByFunction, "file": report.ByFile, "line": report.ByLine}

func (a *app) topCommand() *cobra.Command {
	var opts topOptions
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
	cmd.Flags().UintVarP(&opts.limit, "limit", "n", 20, "show this many functions, or 0 for all")
	choiceFlag(cmd, &opts.sort, "sort", "rank by", "self", "total")
	choiceFlag(cmd, &opts.by, "by", "a row for each", "function", "file", "line")
	return a.readingStacks(cmd, func(q *query) error { return a.printTop(q, opts) })
}

func (a *app) printTop(q *query, opts topOptions) error {
	tree, err := q.source().CallTree(q.ctx)
	if tree == nil {
		return answerEmpty(a, q, err, report.NewTop(&store.CallTree{}))
	}
	if err := tolerate(err); err != nil {
		return err
	}
	top := report.NewTopBy(tree, groupings[opts.by])
	if opts.sort == "total" {
		top.SortByTotal()
	}
	all := len(top.Functions)
	if all == 0 && top.Total == 0 {
		q.explainNoSamples()
	}
	if top.Functions = firstOf(top.Functions, opts.limit); a.json {
		return printJSON(top)
	}
	say("%s; top %d of %s", term.Clean(top.Summary(top.Total)), len(top.Functions), term.Count(all, opts.by))
	table := term.NewTable(">SELF", ">SELF%", ">TOTAL", ">TOTAL%", strings.ToUpper(opts.by))
	table.Fit(terminalWidth())
	for _, f := range top.Functions {
		table.Add(top.Format(f.Self), term.Percent(f.Self, top.Total), top.Format(f.Total), term.Percent(f.Total, top.Total), f.Name)
	}
	return table.Print(os.Stdout)
}
