package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/postmortem"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

func (a *app) postmortemCommand() *cobra.Command {
	var (
		opts       postmortem.Options
		last       string
		onlyReport bool
	)
	cmd := &cobra.Command{
		Use:   "postmortem",
		Short: "Show the last moments before a crash",
		Long: `Show how the latest crashed session ended, and what it was doing: its panic, its hottest
functions, its memory, its last markers and log lines, and the intervals that it never
finished. Times count back from its end.

With --session or --status it shows any session, also one that is live or closed.`,
		Example: `  profstore postmortem --name api
  profstore postmortem --session 12 --report`,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if opts.Last, err = selection.ParseAge(last); err != nil {
				return usageError{err}
			}
			if opts.Limit < 1 {
				return usagef("--limit must be at least 1")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&last, "last", "3s", "how `long` before the end to look for the hottest functions")
	cmd.Flags().IntVarP(&opts.Limit, "limit", "n", 4, "show this many rows in each list")
	cmd.Flags().BoolVar(&onlyReport, "report", false, "print only the runtime's crash report, in full")
	return a.reading(cmd, func(q *query) error { return a.printPostmortem(q, opts, onlyReport) })
}

func (a *app) printPostmortem(q *query, opts postmortem.Options, onlyReport bool) error {
	if len(q.Sessions) == 0 && q.Status == 0 {
		q.Status = store.Crashed
	}
	sessions, err := collect(q.st.Sessions(q.ctx, q.Query))
	if err != nil {
		return err
	}
	if len(sessions) == 0 {
		if q.Status == store.Crashed {
			note("No crashed session is selected. --session ID shows any other.")
		}
		if q.explainEmpty(); a.json {
			return printJSON[*postmortem.Report](nil)
		}
		return nil
	}
	latest := slices.MaxFunc(sessions, func(a, b store.SessionInfo) int { return a.End.Compare(b.End) })
	r, err := postmortem.New(q.ctx, q.st, latest, opts)
	switch err := tolerate(err); {
	case err != nil:
		return err
	case a.json:
		return printJSON(r)
	case !onlyReport:
		return r.Print(os.Stdout, opts.Limit+2)
	case r.Crash == nil:
		return fmt.Errorf("session %v left no crash report", latest.ID)
	}
	for line := range strings.Lines(r.Crash.Text) {
		text := strings.TrimLeft(line, "\t") // tools that read stack traces need the tabs
		fmt.Println(line[:len(line)-len(text)] + term.Clean(strings.TrimRight(text, "\r\n")))
	}
	return nil
}
