package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func (a *app) markersCommand() *cobra.Command {
	var (
		flags       listFlags
		filter      report.MarkerFilter
		minDuration string
	)
	cmd := &cobra.Command{
		Use:   "markers",
		Short: "List or sum up markers: requests, log lines and other events",
		Long: `List markers by time, with the labels and formats of their schemas. An interval is in
any window that it touches. With --json there is one object a line.`,
		Example: `  profstore markers --session last -n 20
  profstore markers --type HTTP --min-duration 250ms --grep /checkout
  profstore markers --name api --since 1h --summary
  profstore markers --name api --since now --follow`,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if filter.MinDuration, err = selection.ParseAge(cmp.Or(minDuration, "0")); err != nil {
				return usageError{err}
			}
			return flags.check()
		},
	}
	cmd.Flags().StringVar(&filter.Name, "marker", "", "the markers of this `name`")
	cmd.Flags().StringVar(&minDuration, "min-duration", "", "the intervals that took at least this `long`, such as 100ms")
	cmd.Flags().StringVar(&filter.Text, "grep", "", "the markers with this `text` in their name or fields, in any case")
	flags.addTo(cmd, "markers", "show the count, p50, p99 and maximum of each type and name")
	a.reading(cmd, func(q *query) error {
		if flags.summary {
			return a.summariseMarkers(q, &flags, &filter)
		}
		return a.listMarkers(q, &flags, &filter)
	})
	cmd.Flags().Lookup("type").Usage = "the markers of this `type`"
	return cmd
}

func (a *app) listMarkers(q *query, flags *listFlags, filter *report.MarkerFilter) error {
	list := listing[report.Marker]{
		flags: flags, json: a.json, table: term.NewTable("TIME", ">SESSION", "THREAD", ">DURATION", "NAME", "DETAILS"),
		timeOf: func(m *report.Marker) time.Time { return m.Time },
		cells: func(m *report.Marker) []string {
			return []string{preciseTime(m.Time), m.Session.String(), (*store.Thread)(m.Thread).String(), markerDuration(m), m.Name, m.Text}
		},
	}
	list.table.LimitWidth(48)
	read := q.st.Markers
	if flags.follow {
		read = q.st.FollowMarkers
	}
	var pairing report.Pairing
	return list.finish(q, each(read(q.ctx, q.Query), func(m store.Marker) error {
		if start, _ := pairing.Add(&m); filter.Accepts(&m, &start) {
			return list.add(report.NewMarker(&m))
		}
		return nil
	}))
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

func (a *app) summariseMarkers(q *query, flags *listFlags, filter *report.MarkerFilter) error {
	var pairing report.Pairing
	var summary report.MarkerSummary
	err := each(q.st.Markers(q.ctx, q.Query), func(m store.Marker) error {
		start, paired := pairing.Add(&m)
		if m.Phase != markers.Start && filter.Accepts(&m, &start) {
			if paired {
				m.Type = cmp.Or(m.Type, start.Type)
			}
			summary.Add(&m)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, m := range pairing.Unfinished() {
		if filter.Accepts(&m, &m) {
			summary.Add(&m)
		}
	}
	table := term.NewTable(">COUNT", ">P50", ">P99", ">MAX", ">TOTAL", "TYPE", "NAME")
	return printSummary(q, flags, a.json, summary.Groups(), table, func(g *report.MarkerGroup) []string {
		cells := []string{term.Number(g.Count), "-", "-", "-", "-", cmp.Or(g.Type, "-"), g.Name}
		for i, d := range []time.Duration{g.P50, g.P99, g.Max, g.Total} {
			if g.Timed > 0 {
				cells[1+i] = term.Duration(d)
			}
		}
		return cells
	})
}
