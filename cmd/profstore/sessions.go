package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) sessionsCommand() *cobra.Command {
	return a.reading(&cobra.Command{
		Use:   "sessions",
		Short: "List the sessions, oldest first",
		Long: `List the sessions, oldest first. A session is one run of a program, or one import.
It is live, closed or crashed. "cut" means that its first records have been evicted.`,
		Example: "  profstore sessions --status crashed --since 3d",
	}, a.printSessions)
}

func (a *app) printSessions(q *query) error {
	sessions, err := report.Sessions(q.ctx, q.Source)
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
	table := term.NewTable(">ID", "NAME", "STATUS", "START", ">LENGTH", "HOLDS", "LABELS")
	table.Fold(terminalWidth())
	for _, s := range sessions {
		status := s.Status.String()
		if s.Pinned {
			status += ", pinned"
		}
		if s.Truncated {
			status += ", cut"
		}
		table.Add(s.ID.String(), s.Name, status, term.Time(s.Start), term.Duration(s.End.Sub(s.Start)), holdings(s), formatLabels(s.Labels))
	}
	return table.Print(os.Stdout)
}

func holdings(s report.Session) string {
	var parts []string
	for _, held := range []struct {
		n     uint64
		thing string
	}{{s.Profiles, "profile"}, {s.Samples, "sample"}, {s.Markers, "marker"}, {s.RawBlocks, "raw block"}} {
		if held.n > 0 {
			parts = append(parts, term.Count(held.n, held.thing))
		}
	}
	if len(parts) == 0 && s.Counters > 0 { // beside anything else they are not worth the width
		return term.Count(s.Counters, "counter value")
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}
