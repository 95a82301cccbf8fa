package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
)

// addFollowFlag is for the commands that list events. A URL has no such parameter.
func addFollowFlag(cmd *cobra.Command, l *question.Listing, things string) {
	cmd.Flags().BoolVarP(&l.Follow, "follow", "f", false, "go on printing new "+things+", across restarts, until interrupted")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if l.Follow && (l.Summary || l.Limit > 0) {
			return usagef("--follow goes with neither --summary nor --limit; --since 5m leaves out what is old")
		}
		return nil
	}
}

// printList prints rows as they come, as a table or as one JSON object a line.
func printList[T any](a *app, q *query, l *question.Listing, list question.Lister[T], table render.Table[T], explainEmpty func()) error {
	if l.Follow {
		q.View.Close() // or it would keep the disk space of evicted chunks
	}
	empty := true
	err := list(q.ctx, q.Source, func(rows []T) error {
		if empty = false; a.json {
			return render.WriteLines(os.Stdout, rows)
		}
		return table.Print(screen(), rows)
	})
	if l.Follow && errors.Is(err, context.Canceled) {
		return nil // an interrupt is how following ends
	}
	if err = tolerate(err); err == nil && empty {
		explainEmpty()
	}
	return err
}
