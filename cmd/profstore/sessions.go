package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/question"
)

func (a *app) sessionsCommand() *cobra.Command {
	var asked question.Sessions
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List the sessions, oldest first",
		Long: `List the sessions, oldest first. A session is one run of a program, or one import.
It is live, closed or crashed. "cut" means that its first records have been evicted,
and "gone" that all have. ENDED says how a process ended, with the start of its
signature if that was a crash.`,
		Example: "  profstore sessions --status crashed --since 3d",
	}
	addFlags(cmd, asked.Params()...)
	return a.reading(cmd, func(q *query) error { return a.printSessions(q, &asked) })
}

func (a *app) printSessions(q *query, asked *question.Sessions) error {
	sessions, err := asked.Answer(q.ctx, q.Source)
	if err := tolerate(err); err != nil {
		return err
	}
	if len(sessions) == 0 {
		q.explainEmpty()
	}
	if a.json {
		return printJSON(sessions)
	}
	if len(sessions) == 0 {
		return nil
	}
	return screen().Sessions(sessions)
}
