package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
)

func (a *app) latencyCommand() *cobra.Command {
	var asked question.Latency
	cmd := &cobra.Command{
		Use:   "latency",
		Short: "Draw the latency, rate and errors of requests over time",
		Long: `Draw the p50, p99, rate and errors of requests over time, and list them by route or by
a label. A request counts in the step in which it ended. --type or --route picks other
intervals, such as spans.`,
		Example: `  profstore latency --name api --since 1d
  profstore latency --route 'GET /cart/{id}' --by version
  profstore latency --by status --step 1m --json`,
	}
	addFlags(cmd, asked.Params()...)
	return a.readingRequests(cmd, func(q *query) error {
		if asked.Filter.Shown = render.ShownText(); !a.json {
			asked.Points = cmp.Or(asked.Points, screen().ChartSteps())
		}
		l, err := asked.Answer(q.ctx, q.Source)
		if err := tolerate(err); err != nil {
			return err
		}
		if len(l.Lines) == 0 {
			q.explainNoMarkers(q.WithHTTPStatus(asked.Filter), true)
		}
		if a.json {
			return printJSON(l)
		} else if len(l.Lines) == 0 {
			return nil
		}
		return screen().Latency(l)
	})
}
