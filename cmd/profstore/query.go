package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"runtime/debug"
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
	filter report.Filter

	spec selection.Spec // as it was typed
	now  time.Time      // what its ages count back from
}

// reading gives cmd the selection flags, and has it run on a read-only store.
func (a *app) reading(cmd *cobra.Command, run func(*query) error) *cobra.Command {
	var spec selection.Spec
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&spec.Sessions, "session", nil, "a session's `ID`, or \"last\" (repeatable)")
	flags.StringVar(&spec.Name, "name", "", "the sessions of this `name`")
	flags.StringArrayVar(&spec.Labels, "label", nil, "`k=v`, k!=v, k=~regexp or k!~regexp, on sessions or samples (repeatable)")
	flags.StringVar(&spec.Status, "status", "", "live, closed or crashed")
	flags.StringVar(&spec.Since, "since", "", "from this `time`: RFC 3339, a date, or an age such as 2h or 3d")
	flags.StringVar(&spec.Until, "until", "", "up to this `time`, which is left out")
	flags.StringVar(&spec.Kind, "kind", "", "cpu, wall, heap, mutex, block, goroutine, ...")
	flags.StringVar(&spec.Type, "type", "", "a value's `NAME` or NAME/UNIT, such as alloc_space")
	flags.StringVar(&spec.Thread, "thread", "", "a thread's `name`, ID or PID/ID")
	a.completeSelection(cmd)
	if cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		now := time.Now()
		selected, err := spec.Query(now)
		if err != nil {
			return usageError{err}
		}
		deferFirstCollection()
		return a.withStore(readOnly, func(st *store.Store) error {
			return run(&query{ctx: cmd.Context(), st: st, args: args, Query: selected, spec: spec, now: now})
		})
	}
	return cmd
}

// deferFirstCollection lets the heap reach 40 MiB before the first garbage collection,
// which most queries end before. After it, the usual pace returns.
func deferFirstCollection() {
	usual := debug.SetGCPercent(1000)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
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
	for item, err := range items {
		if err == nil {
			err = visit(item)
		}
		if err := tolerate(err); err != nil {
			return err
		}
	}
	return nil
}

func collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	err = each(items, func(item T) error {
		all = append(all, item)
		return nil
	})
	return all, err
}

// allSessions lists what it can, for hints and completions.
func allSessions(ctx context.Context, st *store.Store) (all []store.SessionInfo) {
	for s, err := range st.Sessions(ctx, store.Query{}) {
		if err == nil {
			all = append(all, s)
		}
	}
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
