package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
)

func (a *app) markersCommand() *cobra.Command {
	var asked question.Markers
	cmd := &cobra.Command{
		Use:   "markers",
		Short: "List or sum up markers: requests, log lines and other events",
		Long: `List markers by time, with the labels and formats of their schemas. An interval is in
any window that it touches. With --json there is one object a line.`,
		Example: `  profstore markers --session last -n 20
  profstore markers --type HTTP --min-duration 250ms --grep /checkout
  profstore markers --field status=500
  profstore markers --name api --since 1h --summary
  profstore markers --name api --since now --follow`,
	}
	addFlags(cmd, asked.Params()...)
	addFollowFlag(cmd, &asked.Listing, "markers")
	a.reading(cmd, func(q *query) error {
		ifEmpty := func() { q.explainNoMarkers(&asked.Filter, false) }
		if asked.Filter.Shown = render.ShownText(); asked.Summary {
			return printList(a, q, &asked.Listing, asked.Summarise, render.MarkerGroupTable(), ifEmpty)
		}
		return printList(a, q, &asked.Listing, question.Convert(asked.List, render.NewMarker), render.MarkerTable(), ifEmpty)
	})
	cmd.Flags().Lookup("type").Usage = "the markers of this `type`"
	return cmd
}
