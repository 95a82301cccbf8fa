package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type verifyJSON struct {
	OK        bool         `json:"ok"`
	Chunks    int          `json:"chunks"`
	Indexed   int          `json:"indexed_chunks"`
	Blocks    uint64       `json:"blocks"`
	LostBytes uint64       `json:"lost_bytes"`
	Damage    []damageJSON `json:"damage"`
}

type damageJSON struct {
	Path        string            `json:"file"`
	Offset      int64             `json:"offset"`
	Cause       string            `json:"cause"`
	Sessions    []store.SessionID `json:"sessions"`
	Unsynced    bool              `json:"unsynced"`
	Rebuildable bool              `json:"rebuildable"`
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Check every byte of the store, and name what is damaged",
		Long: `Check every checksum and reference, and the index against the chunks. Each fault is
listed with its file, its offset and the sessions that it may have hit, and makes the
exit status 1. Nothing is changed, and writers may go on.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(readOnly, func(st *store.Store) error {
				found, err := st.Verify(cmd.Context())
				if err != nil {
					return err
				}
				stats, err := st.Stats(cmd.Context())
				if analysis.Failed(err) {
					return err
				}
				if err := a.printVerification(found, stats.LostBytes); err != nil || len(found.Damage) == 0 {
					return err
				}
				adviseOn(found.Damage)
				return errReported
			})
		},
	}
}

func (a *app) printVerification(found store.Verification, lostBytes uint64) error {
	if a.json {
		out := verifyJSON{len(found.Damage) == 0, found.Chunks, found.Indexed, found.Blocks, lostBytes, []damageJSON{}}
		for _, d := range found.Damage {
			d.Sessions = append([]store.SessionID{}, d.Sessions...)
			out.Damage = append(out.Damage, damageJSON(d))
		}
		return printJSON(out)
	}
	for _, d := range found.Damage {
		say("%s", formatDamage(d))
	}
	verdict := "no damage"
	if len(found.Damage) > 0 {
		verdict = "damage in " + term.Count(len(found.Damage), "place")
	}
	say("Checked %s (%s in the index) and %s: %s.", term.Count(found.Chunks, "chunk"), term.Number(found.Indexed), term.Count(found.Blocks, "block"), verdict)
	if lostBytes > 0 {
		say("Recovery has cut %s that had not been synced.", term.Bytes(lostBytes))
	}
	return nil
}

func formatDamage(d store.Damage) string {
	line := fmt.Sprintf("%s: offset %d: %s", d.Path, d.Offset, term.Clean(d.Cause))
	if d.Unsynced {
		line += ", in bytes that were never synced"
	}
	var ids []string
	for _, id := range d.Sessions {
		ids = append(ids, id.String())
	}
	switch {
	case len(ids) == 1:
		line += " (session " + ids[0] + ")"
	case len(ids) > 1:
		line += " (sessions " + term.Some(ids, 20) + ")"
	}
	return line
}

func adviseOn(damage []store.Damage) {
	if slices.ContainsFunc(damage, func(d store.Damage) bool { return d.Rebuildable || d.Unsynced }) {
		note("`profstore reindex` rebuilds the index and the meta file, and cuts off unsynced tails.")
	}
	if slices.ContainsFunc(damage, func(d store.Damage) bool { return !d.Rebuildable && !d.Unsynced }) {
		note("Queries return what is intact, with a warning. To end it, restore the chunks from a backup, or give them up:\n" +
			"`profstore prune --lost` for those that cannot be read at all, `profstore prune --session ID` for the rest.")
	}
}
