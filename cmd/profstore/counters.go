package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

func (a *app) countersCommand() *cobra.Command {
	var flags listFlags
	var name string
	cmd := &cobra.Command{
		Use:   "counters",
		Short: "List or sum up counters, such as memory in use",
		Long:  "List the values of counters by time. With --json there is one object a line.",
		Example: `  profstore counters --session last --summary
  profstore counters --counter heap --since 5m --follow`,
		PreRunE: func(*cobra.Command, []string) error { return flags.check() },
	}
	cmd.Flags().StringVar(&name, "counter", "", "the counter of this `name`")
	flags.addTo(cmd, "values", "show the first, last, least and greatest value of each counter")
	a.reading(cmd, func(q *query) error {
		if q.Type = cmp.Or(name, q.Type); flags.summary {
			return a.summariseCounters(q, &flags)
		}
		return a.listCounters(q, &flags)
	})
	cmd.Flags().Lookup("type").Usage = "the same as --counter `name`"
	return cmd
}

func (a *app) listCounters(q *query, flags *listFlags) error {
	list := listing[report.CounterValue]{
		flags: flags, json: a.json, table: term.NewTable("TIME", ">SESSION", ">VALUE", "COUNTER"),
		timeOf: func(v *report.CounterValue) time.Time { return v.Time },
		cells: func(v *report.CounterValue) []string {
			return []string{preciseTime(v.Time), v.Session.String(), v.Format(v.Value), v.Title()}
		},
	}
	read := q.st.Counters
	if flags.follow {
		read = q.st.FollowCounters
	}
	return list.finish(q, each(read(q.ctx, q.Query), func(v store.CounterValue) error { return list.add(report.NewCounterValue(&v)) }))
}

func (a *app) summariseCounters(q *query, flags *listFlags) error {
	var summary report.CounterSummary
	err := each(q.st.Counters(q.ctx, q.Query), func(v store.CounterValue) error {
		summary.Add(&v)
		return nil
	})
	if err != nil {
		return err
	}
	table := term.NewTable(">SESSION", ">VALUES", ">FIRST", ">LAST", ">MIN", ">MAX", "COUNTER")
	return printSummary(q, flags, a.json, summary.Groups(), table, func(g *report.CounterGroup) []string {
		return []string{g.Session.String(), term.Number(g.Count), g.Format(g.First), g.Format(g.Last), g.Format(g.Min), g.Format(g.Max), g.Title()}
	})
}
