package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

func formatEvicted(e store.Evicted) string {
	return fmt.Sprintf("%s (%s)", term.Count(e.Chunks, "chunk"), term.Bytes(e.Bytes))
}

type pruneJSON struct {
	Sessions     []store.SessionID `json:"sessions"`
	SharedChunks int               `json:"shared_chunks"`
	analysis.Evicted
	SummaryBytes int64 `json:"deleted_summary_bytes"`
	Left         int64 `json:"bytes"`
}

func (a *app) pruneCommand() *cobra.Command {
	var to limitFlags
	var sessions []string
	var lost bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete old data, or whole sessions",
		Long: `Delete data by age, by size or by session, once. "profstore config" sets lasting limits.

Space comes back a chunk at a time, and age counts from a chunk's last write. Pinned
sessions and chunks that are being written stay. A pruned session is hidden at once,
but its bytes stay on disk while another session shares its chunks. Summaries go too.`,
		Example: `  profstore prune --older-than 30d
  profstore prune --max-size 100MiB
  profstore prune --session 12`,
		Args:        noArguments,
		Annotations: map[string]string{commandLineOnly: "older-than max-age max-size session lost"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := to.parse(); err != nil {
				return err
			}
			if to.size == "" && (to.age == "" || to.age == "none") && len(sessions) == 0 && !lost {
				return usagef("say what to delete: --older-than, --max-size, --session or --lost")
			}
			// To the store a zero is no limit, and here it is everything.
			limits := to.over(store.Limits{})
			if to.size != "" {
				limits.MaxBytes = max(limits.MaxBytes, 1)
			}
			if to.age != "" && to.age != "none" {
				limits.MaxAge = max(limits.MaxAge, 1)
			}
			return a.withStore(changeExisting, func(st *store.Store) error { return a.prune(cmd.Context(), st, sessions, lost, limits) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&to.age, "older-than", "", "delete what was written longer ago than this `age`, such as 30d")
	flags.StringVar(&to.age, "max-age", "", "the same as --older-than `age`")
	flags.StringVar(&to.size, "max-size", "", "delete the oldest data until the store is this `size`, such as 100MiB")
	flags.StringArrayVar(&sessions, "session", nil, "delete the session with this `ID`, or \"last\" (repeatable)")
	flags.BoolVar(&lost, "lost", false, "give up the chunks and summaries that are missing or cannot be read at all, which ends the warnings about them")
	_ = cmd.RegisterFlagCompletionFunc("session", a.completeFrom(sessionChoices))
	return cmd
}

func (a *app) prune(ctx context.Context, st *store.Store, sessions []string, lost bool, to store.Limits) error {
	ids, err := resolveSessions(ctx, st, sessions)
	if err != nil {
		return err
	}
	before, err := st.Stats(ctx)
	if analysis.Failed(err) {
		return err
	}
	var bySession, byLoss, byLimit store.Evicted
	out := pruneJSON{Sessions: append([]store.SessionID{}, ids...)}
	if len(ids) > 0 {
		if bySession, out.SharedChunks, err = st.PruneSessions(ctx, ids...); err != nil {
			return err
		}
	}
	if lost {
		if byLoss, err = st.PruneLost(ctx); err != nil {
			return err
		}
	}
	if byLimit, err = st.Prune(to); err != nil {
		return err
	}
	if err := sqlCache().Forget(ctx, st); err != nil {
		return err
	}
	stats, err := st.Stats(ctx)
	if analysis.Failed(err) {
		return err
	}
	out.Left, out.SummaryBytes = stats.Bytes, max(before.SummaryBytes-stats.SummaryBytes, 0)
	for _, e := range []store.Evicted{bySession, byLoss, byLimit} {
		out.Evicted = analysis.Evicted{Chunks: out.Chunks + e.Chunks, Blocks: out.Blocks + e.Blocks, Bytes: out.Bytes + e.Bytes}
	}
	if to.MaxBytes > 0 && stats.Bytes > to.MaxBytes && stats.Chunks > 0 {
		note("note: the rest is pinned or being written")
	}
	if a.json {
		return printJSON(out)
	}
	for _, id := range ids {
		say("Pruned session %v.", id)
	}
	if out.SharedChunks > 0 {
		say("Its bytes stay on disk in %s that other sessions share, until those go too.", term.Count(out.SharedChunks, "chunk"))
	}
	say("%s The store now takes %s.", out.deleted(), term.Bytes(stats.Bytes))
	return nil
}

func (p *pruneJSON) deleted() string {
	var parts []string
	if p.Chunks > 0 {
		parts = append(parts, formatEvicted(store.Evicted(p.Evicted)))
	}
	if p.SummaryBytes > 0 {
		parts = append(parts, term.Bytes(p.SummaryBytes)+" of summaries")
	}
	if len(parts) == 0 {
		return "No space was freed."
	}
	return "Deleted " + strings.Join(parts, " and ") + "."
}
