package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// A query is one run of a reading command.
type query struct {
	ctx  context.Context
	st   *store.Store
	args []string
	store.Query
	src report.Source // as it was parsed
}

func (q *query) source() report.Source {
	src := q.src
	src.Store, src.Query, src.Warn = q.st, q.Query, func(text string) { note("warning: %s", text) }
	return src
}

// reading gives cmd the selection flags, and has it run on a read-only store.
func (a *app) reading(cmd *cobra.Command, run func(*query) error) *cobra.Command {
	return a.readingBy(&selection.Spec{}, deferFirstCollection, cmd, run)
}

// readingStacks is reading for a command that adds up stacks, and so can filter them.
func (a *app) readingStacks(cmd *cobra.Command, run func(*query) error) *cobra.Command {
	var spec selection.Spec
	addFlags(cmd, spec.StackParams()...)
	return a.readingBy(&spec, growHeapInHugePages, cmd, run)
}

func (a *app) readingBy(spec *selection.Spec, prepareHeap func(), cmd *cobra.Command, run func(*query) error) *cobra.Command {
	cmd.Flags().SortFlags = false
	addFlags(cmd, spec.Params()...)
	a.completeSelection(cmd)
	if cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		src, err := report.NewSource(*spec, time.Now())
		if err != nil {
			return usageError{err}
		}
		prepareHeap()
		err = a.withStore(readOnly, func(st *store.Store) error {
			return run(&query{ctx: cmd.Context(), st: st, args: args, Query: src.Query, src: src})
		})
		if _, misuse := errors.AsType[selection.Error](err); misuse {
			return usageError{err}
		}
		return err
	}
	return cmd
}

// addFlags gives cmd a flag for each of params.
func addFlags(cmd *cobra.Command, params ...selection.Param) {
	for _, p := range params {
		flag := cmd.Flags().VarPF(p.Value, p.Name, p.Short, p.Usage)
		if p.Value.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
		if choice, ok := p.Value.(selection.Choice); ok {
			_ = cmd.RegisterFlagCompletionFunc(p.Name, cobra.FixedCompletions(choice.Words, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

type access int

const (
	readOnly access = iota
	changeExisting
	createIfMissing
)

func (a *app) withStore(how access, use func(*store.Store) error) error {
	if a.storeDir == "" {
		return usagef("no folder for the store: give --store, or set HOME")
	}
	st, err := store.Open(a.storeDir, &store.Options{ReadOnly: how != createIfMissing})
	if err == nil && how == changeExisting {
		if err = st.Close(); err == nil {
			st, err = store.Open(a.storeDir, nil)
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(use(st), st.Close())
}

// tolerate turns the error that comes with a partial answer into a warning.
func tolerate(err error) error {
	if errors.Is(err, store.ErrPartial) {
		note("warning: %v", err)
		return nil
	}
	return err
}

// each visits what an iterator yields.
func each[T any](items iter.Seq2[T, error], visit func(T) error) error {
	var read report.Outcome
	report.Each(&read, items, visit)
	return tolerate(read.Err())
}

// allSessions lists what it can, for hints and completions.
func allSessions(ctx context.Context, st *store.Store) []store.SessionInfo {
	all, _ := report.Collect(st.Sessions(ctx, store.Query{}))
	return all
}

// explainEmpty says what the store does hold.
func (q *query) explainEmpty() {
	all := allSessions(q.ctx, q.st)
	if len(all) == 0 {
		note("The store at %s holds no sessions. Add one with `profstore import FILE`.", q.st.Dir())
		return
	}
	note("Nothing matches. The store at %s holds:", q.st.Dir())
	table := term.NewTable()
	addContents(table, report.NewContents(all), "  ")
	_ = table.Print(os.Stderr)
}

// resolveSessions turns arguments into IDs, with "last" as the newest session.
func resolveSessions(ctx context.Context, st *store.Store, args []string) ([]store.SessionID, error) {
	ids, err := selection.ParseSessions(args)
	if err != nil {
		return nil, usageError{err}
	}
	for i, id := range ids {
		if id != store.LastSession {
			continue
		}
		all := allSessions(ctx, st)
		if len(all) == 0 {
			return nil, fmt.Errorf("session \"last\": %w", store.ErrNoSession)
		}
		ids[i] = all[len(all)-1].ID
	}
	return ids, nil
}
