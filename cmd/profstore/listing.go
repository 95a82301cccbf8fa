package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/term"
)

// listFlags are the flags of the commands that list events.
type listFlags struct {
	limit           uint
	summary, follow bool
}

func (f *listFlags) addTo(cmd *cobra.Command, things, summary string) {
	cmd.Flags().BoolVar(&f.summary, "summary", false, summary)
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on printing new "+things+", across restarts, until interrupted")
	cmd.Flags().UintVarP(&f.limit, "limit", "n", 0, "show only the latest so many "+things+", or so many rows of a summary")
}

func (f *listFlags) check() error {
	if f.follow && (f.summary || f.limit > 0) {
		return usagef("--follow goes with neither --summary nor --limit; --since 5m leaves out what is old")
	}
	return nil
}

// sortedRun is how many events are put in order of time at once. A longer list is in order
// except where the store's own order is off by more than half of this.
const sortedRun = 400_000

// A listing prints events by time, as a table or as one JSON object a line.
type listing[T any] struct {
	flags  *listFlags
	json   bool
	table  *term.Table
	timeOf func(*T) time.Time
	cells  func(*T) []string

	pending []T
	count   int
}

func (l *listing[T]) add(item T) error {
	l.pending, l.count = append(l.pending, item), l.count+1
	switch limit := int(min(l.flags.limit, 1<<30)); {
	case l.flags.follow:
		return l.print(1)
	case limit > 0 && len(l.pending) >= max(2*limit, 4096):
		l.trim()
	case limit == 0 && len(l.pending) >= sortedRun:
		l.trim()
		return l.print(sortedRun / 2)
	}
	return nil
}

// trim sorts the pending events, and drops those that are too old for the limit.
func (l *listing[T]) trim() {
	slices.SortStableFunc(l.pending, func(a, b T) int { return l.timeOf(&a).Compare(l.timeOf(&b)) })
	if limit := l.flags.limit; limit > 0 && uint(len(l.pending)) > limit {
		l.pending = slices.Delete(l.pending, 0, len(l.pending)-int(limit))
	}
}

func (l *listing[T]) print(n int) (err error) {
	if l.json {
		err = printLines(l.pending[:n])
	} else if n > 0 {
		for i := range n {
			l.table.Add(l.cells(&l.pending[i])...)
		}
		err = l.table.Print(os.Stdout)
	}
	l.pending = slices.Delete(l.pending, 0, n)
	return err
}

// finish prints the rest, once reading has ended with err.
func (l *listing[T]) finish(q *query, err error) error {
	if l.flags.follow && errors.Is(err, context.Canceled) {
		return nil // an interrupt is how following ends
	}
	if err != nil {
		return err
	}
	if l.count == 0 {
		q.explainEmpty()
	}
	l.trim()
	return l.print(len(l.pending))
}

// printSummary prints the rows of a summary.
func printSummary[T any](q *query, flags *listFlags, asJSON bool, rows []T, table *term.Table, cells func(*T) []string) error {
	if len(rows) == 0 {
		q.explainEmpty()
		return nil
	}
	if flags.limit > 0 && uint(len(rows)) > flags.limit {
		rows = rows[:flags.limit]
	}
	if asJSON {
		return printLines(rows)
	}
	for i := range rows {
		table.Add(cells(&rows[i])...)
	}
	return table.Print(os.Stdout)
}

func printLines[T any](items []T) error {
	out := bufio.NewWriter(os.Stdout)
	lines := jsonEncoder(out)
	for i := range items {
		if err := lines.Encode(&items[i]); err != nil {
			return err
		}
	}
	return out.Flush()
}

// preciseTime is term.Time to the millisecond.
func preciseTime(t time.Time) string { return t.Local().Format(time.DateTime + ".000") }
