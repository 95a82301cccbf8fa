package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type reindexJSON struct {
	Chunks int `json:"chunks"`
}

func (a *app) reindexCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reindex",
		Short: "Rebuild the index from the chunks",
		Long: `Build the index afresh from the chunks, and the meta file too if it is lost. No record
is changed, and writers may go on. Any writer does the same when it finds one damaged.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(changeExisting, func(st *store.Store) error {
				if err := tolerate(st.Reindex(cmd.Context())); err != nil {
					return err
				}
				stats, err := st.Stats(cmd.Context())
				if analysis.Failed(err) {
					return err
				}
				if a.json {
					return printJSON(reindexJSON{stats.Chunks})
				}
				say("Rebuilt the index from %s.", term.Count(stats.Chunks, "chunk"))
				return nil
			})
		},
	}
}
