package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type backupJSON struct {
	Store  string `json:"store"`
	Chunks int    `json:"chunks"`
	Bytes  int64  `json:"bytes"`
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup DEST",
		Short: "Copy the store to a new folder, while writers go on",
		Long: `Copy the store to a new or empty folder, while writers go on. The copy is a store of its
own: name it with --store, or move it into place to restore it. Sessions that are live
now are closed in the copy.`,
		Example: "  profstore backup /mnt/backups/profiles-monday",
		Args:    exactlyOne("name the folder to copy the store to"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStore(readOnly, func(st *store.Store) error {
				if err := tolerate(st.Backup(cmd.Context(), args[0])); err != nil {
					return err
				}
				backup, err := store.Open(args[0], &store.Options{ReadOnly: true})
				if err != nil {
					return err
				}
				defer backup.Close()
				stats, err := backup.Stats(cmd.Context())
				if analysis.Failed(err) {
					return err
				}
				if a.json {
					return printJSON(backupJSON{backup.Dir(), stats.Chunks, stats.Bytes})
				}
				say("Copied %s (%s) to %s.", term.Count(stats.Chunks, "chunk"), term.Bytes(stats.Bytes), backup.Dir())
				return nil
			})
		},
	}
}
