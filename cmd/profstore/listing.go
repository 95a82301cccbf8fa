package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

// addFollowFlag is for the commands that list events. A URL has no such parameter.
func addFollowFlag(cmd *cobra.Command, l *report.Listing, things string) {
	cmd.Flags().BoolVarP(&l.Follow, "follow", "f", false, "go on printing new "+things+", across restarts, until interrupted")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if l.Follow && (l.Summary || l.Limit > 0) {
			return usagef("--follow goes with neither --summary nor --limit; --since 5m leaves out what is old")
		}
		return nil
	}
}

// printList prints rows as they come, as a table or as one JSON object a line.
func printList[T any](a *app, q *query, l *report.Listing, list report.Lister[T], table *term.Table, cells func(*T) []string) error {
	empty := true
	table.Fold(terminalWidth())
	err := list(q.ctx, q.Source, func(rows []T) error {
		if empty = false; a.json {
			return report.WriteLines(os.Stdout, rows)
		}
		for i := range rows {
			table.Add(cells(&rows[i])...)
		}
		return table.Print(os.Stdout)
	})
	if l.Follow && errors.Is(err, context.Canceled) {
		return nil // an interrupt is how following ends
	}
	if err = tolerate(err); err == nil && empty {
		q.explainEmpty()
	}
	return err
}

// preciseTime is term.Time to the millisecond.
func preciseTime(t time.Time) string { return t.Local().Format(time.DateTime + ".000") }
