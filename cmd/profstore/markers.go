package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func (a *app) markersCommand() *cobra.Command {
	var question report.MarkersQuestion
	cmd := &cobra.Command{
		Use:   "markers",
		Short: "List or sum up markers: requests, log lines and other events",
		Long: `List markers by time, with the labels and formats of their schemas. An interval is in
any window that it touches. With --json there is one object a line.`,
		Example: `  profstore markers --session last -n 20
  profstore markers --type HTTP --min-duration 250ms --grep /checkout
  profstore markers --name api --since 1h --summary
  profstore markers --name api --since now --follow`,
	}
	addFlags(cmd, question.Params()...)
	addFollowFlag(cmd, &question.Listing, "markers")
	a.reading(cmd, func(q *query) error {
		if question.Summary {
			table := term.NewTable(">COUNT", ">P50", ">P99", ">MAX", ">TOTAL", "TYPE", "NAME")
			return printList(a, q, &question.Listing, question.Summarise, table, markerGroupCells)
		}
		table := term.NewTable("TIME", ">SESSION", "THREAD", ">DURATION", "NAME", "DETAILS")
		table.LimitWidth(48)
		return printList(a, q, &question.Listing, question.List, table, markerCells)
	})
	cmd.Flags().Lookup("type").Usage = "the markers of this `type`"
	return cmd
}

func markerCells(m *report.Marker) []string {
	return []string{preciseTime(m.Time), m.Session.String(), (*store.Thread)(m.Thread).String(), markerDuration(m), m.Name, m.Text}
}

func markerDuration(m *report.Marker) string {
	switch {
	case m.Duration != nil && m.Phase == markers.End:
		return "took " + term.Duration(*m.Duration)
	case m.Duration != nil:
		return term.Duration(*m.Duration)
	case m.Phase == markers.Instant:
		return ""
	}
	return m.Phase.String()
}

func markerGroupCells(g *report.MarkerGroup) []string {
	cells := []string{term.Number(g.Count), "-", "-", "-", "-", cmp.Or(g.Type, "-"), g.Name}
	for i, d := range []time.Duration{g.P50, g.P99, g.Max, g.Total} {
		if g.Timed > 0 {
			cells[1+i] = term.Duration(d)
		}
	}
	return cells
}
