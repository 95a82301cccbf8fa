package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

func (a *app) topCommand() *cobra.Command {
	var limit uint
	cmd := &cobra.Command{
		Use:   "top",
		Short: "List the costliest functions",
		Long: `List the costliest functions of the selection. SELF is spent in the function itself,
and TOTAL in it and all that it calls.

CPU time and other rates add up. Allocations and other cumulative values give their
growth within the window. Heap in use and other snapshots are added across sessions
and averaged over time.`,
		Example: `  profstore top --name api --since 2h
  profstore top --session last --type alloc_space`,
	}
	cmd.Flags().UintVarP(&limit, "limit", "n", 20, "show this many functions, or 0 for all")
	return a.reading(cmd, func(q *query) error { return a.printTop(q, limit) })
}

func (a *app) printTop(q *query, limit uint) error {
	tree, err := q.st.CallTree(q.ctx, q.Query)
	if err := tolerate(err); err != nil && !errors.Is(err, store.ErrNoData) {
		return err
	}
	if tree == nil {
		if q.explainEmpty(); a.json {
			return printJSON(report.NewTop(&store.CallTree{}))
		}
		return nil
	}
	top := report.NewTop(tree)
	all := len(top.Functions)
	if all == 0 && top.Total == 0 {
		q.explainEmpty()
	}
	if limit > 0 && limit < uint(all) {
		top.Functions = top.Functions[:limit]
	}
	if a.json {
		return printJSON(top)
	}
	t := tree.Type
	base, factor := t.Base()
	value := func(v int64) string { return term.Value(v, base, factor) }
	summed := "in all"
	if t.Mode == store.Snapshot {
		summed = "on average"
	}
	say("%s: %s %s; top %d of %s", term.Clean(typeTitle(tree.Kind, t)), value(top.Total), summed, len(top.Functions), term.Count(all, "function"))
	table := term.NewTable(">SELF", ">SELF%", ">TOTAL", ">TOTAL%", "FUNCTION")
	for _, f := range top.Functions {
		table.Add(value(f.Self), term.Percent(f.Self, top.Total), value(f.Total), term.Percent(f.Total, top.Total), f.Name)
	}
	return table.Print(os.Stdout)
}

func typeTitle(kind store.Kind, t store.ValueType) string {
	if t.Name == string(kind) || t.Name == "" {
		return string(kind)
	}
	return string(kind) + " " + t.Name
}
