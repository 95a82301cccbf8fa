package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/explain"
)

func (a *app) explainCommand() *cobra.Command {
	var asked explain.Question
	cmd := &cobra.Command{
		Use:   "explain ID",
		Short: "Say where one request spent its time",
		Long: `Say where one request or span spent its time, and who kept it waiting. That takes an
execution trace: record with recorder.Options{Trace: true}, or import one.

ID is from "profstore slow". It may also be a W3C trace ID or an X-Request-Id, which is
looked for in the selection. Of several requests that share one, the slowest is shown.`,
		Example: `  profstore explain 3-dgs1vq8kx2c4
  profstore explain 4bf92f3577b34da6a3ce929d0e0e4736 --since 1d`,
		Args: exactlyOne("name a request by an ID from `profstore slow`, a trace ID or an X-Request-Id"), ValidArgsFunction: cobra.NoFileCompletions,
	}
	addFlags(cmd, asked.Params()...)
	return a.reading(cmd, func(q *query) error {
		asked.ID = q.args[0]
		return a.printExplanation(q, &asked)
	})
}

func (a *app) printExplanation(q *query, asked *explain.Question) error {
	r, err := asked.Answer(q.ctx, q.Source)
	if analysis.Failed(err) {
		return err
	}
	if _ = tolerate(err); a.json {
		return printJSON(r)
	}
	return r.Print(os.Stdout, terminalWidth(), asked.Limit)
}
