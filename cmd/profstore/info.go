package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/question"
)

func (a *app) infoCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:   "info",
		Short: "Show the store's size, budget and contents",
		Long:  "Show the store's size and budget, and what the selected sessions hold. With --session,\nalso show when recording was paused, and what it cost.",
	}, func(q *query) error {
		info, err := question.Info(q.ctx, q.Source)
		if err := tolerate(err); err != nil {
			return err
		}
		if a.json {
			return printJSON(info)
		}
		return screen().Info(info)
	})
}
