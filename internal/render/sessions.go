package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// Sessions prints a table of sessions.
func (s Screen) Sessions(sessions []analysis.Session) error {
	headings := []string{">ID", "NAME", "STATUS", "START", ">LENGTH", "HOLDS", "LABELS"}
	const endingColumn = 3
	hasEndings := slices.ContainsFunc(sessions, func(s analysis.Session) bool { return s.Ending != nil })
	if hasEndings {
		headings = slices.Insert(headings, endingColumn, "ENDED")
	}
	table := term.NewTable(headings...)
	table.Fold(s.Columns)
	for _, session := range sessions {
		status := session.Status.String()
		if session.Pinned {
			status += ", pinned"
		}
		switch {
		case len(session.Members) > 0:
			status += ", gone, " + term.Number(len(session.Members)) + " merged"
		case session.Gone != nil:
			status += ", gone"
		case session.Truncated:
			status += ", cut"
		}
		row := []string{session.ID.String(), session.Name, status, term.Time(session.Start), term.Duration(session.End.Sub(session.Start)), Holdings(session), Labels(session.Labels)}
		if hasEndings {
			row = slices.Insert(row, endingColumn, briefly(session.Ending))
		}
		table.Add(row...)
	}
	return table.Print(s)
}

// briefly says how a session ended, with enough of the signature to give to the postmortem.
func briefly(e *store.Ending) string {
	switch {
	case e == nil:
		return ""
	case !e.IsCrash():
		return e.Title
	}
	const signatureStart = 6
	how, _, _ := strings.Cut(e.Title, ":")
	if e.Cause == store.CauseHang || e.Cause == store.CauseFatal {
		how = strings.ReplaceAll(string(e.Cause), "_", " ")
	}
	return fmt.Sprintf("%s (%.*s)", strings.TrimPrefix(how, "killed by "), signatureStart, e.Signature)
}

// Holdings counts the records of a session, as in "3 profiles, 20 markers".
func Holdings(s analysis.Session) string {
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
