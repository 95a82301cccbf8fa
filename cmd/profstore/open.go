package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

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

// allSessions lists what it can, for hints and completions.
func allSessions(ctx context.Context, st *store.Store) []store.SessionInfo {
	all, _ := analysis.Collect(st.Sessions(ctx, store.Query{}))
	return all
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
