package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type pinJSON struct {
	Sessions []store.SessionID `json:"sessions"`
	Pinned   bool              `json:"pinned"`
}

func (a *app) pinCommand() *cobra.Command {
	return a.pinning(&cobra.Command{
		Use:   "pin SESSION...",
		Short: "Keep sessions from being evicted",
		Long: `Keep sessions from being evicted or pruned, whatever their age. They still count
against the budget. A live session that is pinned stops recording once pinned
sessions take about three quarters of it, so that the others can go on.`,
		Example: "  profstore pin 12\n  profstore pin last",
	}, true, "Pinned", (*store.Store).Pin)
}

func (a *app) unpinCommand() *cobra.Command {
	return a.pinning(&cobra.Command{
		Use:   "unpin SESSION...",
		Short: "Let pinned sessions be evicted again",
	}, false, "Unpinned", (*store.Store).Unpin)
}

func (a *app) pinning(cmd *cobra.Command, pinned bool, done string, apply func(*store.Store, context.Context, store.SessionID) error) *cobra.Command {
	var named []string
	cmd.Flags().StringArrayVar(&named, "session", nil, "a session's `ID`, or \"last\", as other commands take it")
	cmd.Annotations = map[string]string{commandLineOnly: "session"}
	cmd.ValidArgsFunction = a.completeFrom(sessionChoices)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args = append(args, named...); len(args) == 0 {
			return usagef("name a session by its ID, or \"last\"")
		}
		return a.withStore(changeExisting, func(st *store.Store) error {
			ids, err := resolveSessions(cmd.Context(), st, args)
			if err != nil {
				return err
			}
			for _, id := range ids {
				if err := apply(st, cmd.Context(), id); err != nil {
					return err
				}
				if !a.json {
					say("%s session %v.", done, id)
				}
			}
			if pinned {
				warnOfPins(cmd.Context(), st, ids)
			}
			if a.json {
				return printJSON(pinJSON{ids, pinned})
			}
			return nil
		})
	}
	return cmd
}

// warnOfPins says what the pins will cost. They are in place, so a failure to find out is no error.
func warnOfPins(ctx context.Context, st *store.Store, ids []store.SessionID) {
	stats, err := st.Stats(ctx)
	if analysis.Failed(err) {
		return
	}
	live, _ := analysis.Collect(st.Sessions(ctx, store.Query{Sessions: ids, Status: store.Live}))
	for _, s := range live {
		note("Warning: session %v is live, and all that it goes on to write is pinned too. It stops recording when pinned sessions take %s; they take %s now. To keep only what it has so far, use backup.",
			s.ID, term.Bytes(stats.PinnedShare()), term.Bytes(stats.PinnedBytes))
	}
	if stats.PinnedBytes > stats.MaxBytes/2 {
		note("Warning: pinned sessions take %s of the budget of %s. All other history must fit in the rest, and writes fail when it cannot.",
			term.Bytes(stats.PinnedBytes), term.Bytes(stats.MaxBytes))
	}
}
