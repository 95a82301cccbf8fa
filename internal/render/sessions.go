package render

import (
	"cmp"
	"strings"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// Sessions prints a table of sessions.
func (s Screen) Sessions(sessions []analysis.Session) error {
	table := term.NewTable(">ID", "NAME", "STATUS", "START", ">LENGTH", "HOLDS", "LABELS")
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
		table.Add(session.ID.String(), session.Name, status, term.Time(session.Start), term.Duration(session.End.Sub(session.Start)), Holdings(session), Labels(session.Labels))
	}
	return table.Print(s)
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
