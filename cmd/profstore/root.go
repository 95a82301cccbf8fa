package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/store"
)

// Exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// A usageError is a fault in the command line or the settings.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// app holds the flags that every command has.
type app struct {
	storeDir   string
	configFile string
	json       bool
	started    bool // the command line and the settings were sound
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "profstore",
		Short: "Keep profiles on disk, across crashes and restarts, and ask about them later",
		Long: `profstore keeps profiles in a folder, across crashes and restarts, within a size
budget. Try "profstore demo".

Each flag can also be set by a variable (--store by PROFSTORE_STORE) or in the
config file. A flag wins over a variable, and a variable over the file.`,
		Version:       currentVersion().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := a.applySettings(cmd)
			a.started = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.storeDir, "store", defaultStoreDir(), "the store's `folder`")
	flags.StringVar(&a.configFile, "config", "", "a config `file` (default "+defaultConfigHint+")")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	_ = root.MarkPersistentFlagDirname("store")

	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID, cmd.Flags().SortFlags = id, false
			root.AddCommand(cmd)
		}
	}
	group("write", "Record:", a.demoCommand(), a.runCommand(), a.importCommand(), a.recordCommand(), a.serveCommand(), a.mountCommand())
	group("read", "Ask:", a.postmortemCommand(), a.crashesCommand(), a.sessionsCommand(), a.infoCommand(), a.topCommand(), a.treeCommand(), a.listCommand(), a.seriesCommand(), a.diffCommand(), a.changesCommand(),
		a.latencyCommand(), a.slowCommand(), a.explainCommand(), a.markersCommand(), a.countersCommand(), a.sqlCommand(), a.exportCommand())
	group("upkeep", "Look after the store:", a.configCommand(), a.pruneCommand(), a.pinCommand(), a.unpinCommand(),
		a.backupCommand(), a.archiveCommand(), a.verifyCommand(), a.reindexCommand(), a.dumpCommand())
	root.AddCommand(a.versionCommand(), workloadCommand())
	root.SetHelpFunc(printHelp)
	return root
}

func run(ctx context.Context, args []string) int {
	a := &app{}
	root := a.rootCommand()
	if cmd, _, _ := root.Find(args); cmd != nil && cmd.Name() == "sql" {
		args = indentComments(args)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if _, misuse := errors.AsType[usageError](err); misuse || !a.started {
		complaint := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\t", "\n  ") // cobra indents its suggestions with tabs
		note("profstore: %s\nSee `%s --help`.", complaint, cmd.CommandPath())
		return exitUsage
	}
	if errors.Is(err, context.Canceled) {
		note("profstore: interrupted")
	} else if !errors.Is(err, errReported) {
		note("profstore: %v%s", err, advice(err))
	}
	return exitFailed
}

// advice returns what to do about an error, in terms of commands and flags.
func advice(err error) string {
	switch {
	case errors.Is(err, store.ErrNoStore):
		return "\nName another folder with --store, or create a store with `profstore import FILE`. `profstore demo` needs none."
	case errors.Is(err, store.ErrFull):
		return "\nRaise the budget with `profstore config --max-size SIZE`. An import has to fit it whole, beside any pinned sessions."
	case errors.Is(err, store.ErrAmbiguous):
		return "\nNarrow the selection with --kind, --type NAME/UNIT or --session."
	case errors.Is(err, store.ErrNoSession):
		return "\nSee `profstore sessions`."
	}
	return ""
}
