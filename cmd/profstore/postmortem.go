package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/postmortem"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

func (a *app) postmortemCommand() *cobra.Command {
	var (
		asked      postmortem.Question
		onlyReport bool
	)
	cmd := &cobra.Command{
		Use:               "postmortem [SIGNATURE]",
		ValidArgsFunction: cobra.NoFileCompletions,
		Short:             "Show the last moments before a crash",
		Long: `Show how the latest crashed session ended, and what it was doing: its panic, its hottest
functions, its memory, its goroutines, its last markers and log lines, and the intervals
that it never finished. Times count back from its end.

With a signature from "profstore crashes", or its start, it shows the latest crash of that
group. With --session or --status it shows any session, also a live or closed one.`,
		Example: `  profstore postmortem --name api
  profstore postmortem 3f9a1c --first
  profstore postmortem --session 12 --report`,
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && postmortem.IsSignature(args[0]) {
			asked.Signature = args[0]
			return nil
		}
		return noArguments(cmd, args)
	}
	addFlags(cmd, asked.Params()...)
	cmd.Flags().BoolVar(&onlyReport, "report", false, "print only the runtime's crash report, in full")
	return a.reading(cmd, func(q *query) error { return a.printPostmortem(q, &asked, onlyReport) })
}

func (a *app) printPostmortem(q *query, asked *postmortem.Question, onlyReport bool) error {
	r, err := asked.Answer(q.ctx, q.Source)
	if errors.Is(err, store.ErrNoData) {
		if asked.Signature != "" {
			return fmt.Errorf("no selected crash has the signature %q; see `profstore crashes`", asked.Signature)
		}
		if q.Query.Status == store.Crashed || q.Query.Status == 0 && len(q.Query.Sessions) == 0 {
			note("No crashed session is selected. --session ID shows any other.")
			if q.selectsSessionsOfAnyStatus() { // so there is no mistake to help with
				if _ = tolerate(err); a.json {
					return printJSON(r)
				}
				return nil
			}
		}
		return answerEmpty(a, q, err, r)
	}
	switch err := tolerate(err); {
	case err != nil:
		return err
	case a.json:
		return printJSON(r)
	case !onlyReport:
		return r.Print(os.Stdout, terminalWidth(), asked.Limit+2)
	case r.Crash == nil:
		return fmt.Errorf("session %v left no crash report", r.Session.ID)
	}
	for line := range strings.Lines(r.Crash.Text) {
		text := strings.TrimLeft(line, "\t") // tools that read stack traces need the tabs
		fmt.Println(line[:len(line)-len(text)] + term.Clean(strings.TrimRight(text, "\r\n")))
	}
	return nil
}
