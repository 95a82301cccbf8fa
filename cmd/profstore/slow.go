package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
)

func (a *app) slowCommand() *cobra.Command {
	var asked question.Slow
	cmd := &cobra.Command{
		Use:   "slow",
		Short: "List the slowest requests and spans",
		Long: `List the slowest requests and other intervals. One that is still running, or never
finished, counts until its session was last seen. TRACE says whether
"profstore explain ID" can tell where the time went.`,
		Example: `  profstore slow --name api --since 1h
  profstore slow --route 'GET /cart/{id}' --status 5xx
  profstore slow --status crashed --field path=/cart/7`,
	}
	addFlags(cmd, asked.Params()...)
	return a.readingRequests(cmd, func(q *query) error { return a.printSlow(q, &asked) })
}

func (a *app) printSlow(q *query, asked *question.Slow) error {
	asked.Filter.Shown = render.ShownText()
	slowest, err := asked.Answer(q.ctx, q.Source)
	if err := tolerate(err); err != nil {
		return err
	}
	if len(slowest) == 0 {
		q.explainNoMarkers(q.WithHTTPStatus(asked.Filter), true)
	}
	if a.json {
		return printJSON(render.NewIntervals(slowest))
	} else if len(slowest) == 0 {
		return nil
	}
	if err = screen().Slowest(render.NewIntervals(slowest)); err == nil && isTerminal(os.Stdout) {
		note("Try: profstore explain %s", slowest[0].ID)
	}
	return err
}

// readingRequests is reading for a command about requests, whose --status may be HTTP's too.
func (a *app) readingRequests(cmd *cobra.Command, run func(*query) error) *cobra.Command {
	a.readingBy(&selection.Spec{OfRequests: true}, cmd, run)
	cmd.Flags().Lookup("type").Usage = "the markers of this `type`, such as HTTP"
	cmd.Flags().Lookup("status").Usage = "the requests of this `status`, such as 500 or 5xx, or the sessions that are live, closed or crashed"
	return cmd
}
