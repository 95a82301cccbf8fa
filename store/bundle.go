package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store/internal/bundle"
	"github.com/profstore/profstore/store/internal/catalog"
)

// A Bundle is whole sessions in one file, for another store to import.
type Bundle struct{ file *bundle.Bundle }

// WriteBundle writes the sessions that q selects, with all of their records whatever its window. A
// live session is closed in the bundle. The bundle may also have the names of functions, threads and
// markers of other sessions that share their chunks.
//
// If records are damaged, it writes the rest and returns an error that matches [ErrPartial].
func (v *View) WriteBundle(ctx context.Context, w io.Writer, q Query) error {
	cat, err := v.catalog(ctx)
	if err != nil {
		return err
	}
	var sessions []*catalog.Session
	var partial error
	tolerate := func(err error) error {
		if errors.Is(err, ErrPartial) {
			partial, err = err, nil
		}
		return err
	}
	for info, err := range v.Sessions(ctx, q) {
		if s, _ := cat.Session(info.ID); s != nil {
			sessions = append(sessions, s)
		} else if err := tolerate(err); err != nil {
			return err
		}
	}
	if len(sessions) == 0 {
		return errors.Join(ErrNoData, partial)
	}
	err = bundle.Write(ctx, w, cat, sessions, func(id SessionID) (CrashReport, error) {
		report, err := v.CrashReport(ctx, id)
		return report, tolerate(err)
	})
	return cmp.Or(err, partial)
}

// IsBundle reports whether a file starts as a bundle does.
func IsBundle(file []byte) bool { return bytes.HasPrefix(file, []byte(bundle.Magic)) }

// ReadBundle checks the checksum and the layout of a bundle, and keeps a reference to file. It fails
// with ErrDamaged if either is wrong.
func ReadBundle(file []byte) (*Bundle, error) {
	b, err := bundle.Read(file)
	if err != nil {
		return nil, err
	}
	return &Bundle{b}, nil
}

// ImportBundle stores and syncs the sessions of a bundle, and returns their new IDs. They keep their
// times and their status. A name, unless it is empty, replaces theirs, and labels add to theirs. If it
// fails, none of them stays.
func (st *Store) ImportBundle(ctx context.Context, b *Bundle, name string, labels map[string]string) (ids []SessionID, err error) {
	if err := cmp.Or(st.checkWritable(), (&SessionOptions{Name: name, Labels: labels}).Check()); err != nil {
		return nil, err
	}
	err = st.meta.Update(func(state *meta.State) error {
		ids = nil
		for _, s := range b.file.Sessions {
			state.LastSession++
			ids = append(ids, SessionID(state.LastSession))
			state.CopyDropped(state.LastSession, s.Dropped)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := st.storeBundle(ctx, b.file, bundle.Target{FirstID: ids[0], Name: name, Labels: labels}); err != nil {
		return nil, errors.Join(err, st.abandon(ids))
	}
	return ids, nil
}

func (st *Store) storeBundle(ctx context.Context, b *bundle.Bundle, to bundle.Target) (err error) {
	lock, err := st.lockImport(to.FirstID)
	if err != nil {
		return err
	}
	defer lock.unlock()
	st.summariseBeforeSession(true)
	var chunks []chunkmgr.Number
	w := st.ring.NewWriter(chunkmgr.Tag(to.FirstID)) // so that one lock keeps the chunks of all its sessions
	defer func() { err = cmp.Or(err, w.Close(), st.checkImportIsWhole(to.FirstID, chunks)) }()
	for entries, err := range b.Chunks(to) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		var bytes int64
		for _, entry := range entries {
			bytes += int64(len(entry))
		}
		st.noteRotation(int64(w.End().Offset()), bytes, true)
		last, err := w.Rotate(entries...)
		if err != nil {
			return err
		}
		chunks = append(chunks, last.Chunk())
	}
	return nil
}

// abandon prunes what has been stored of some sessions.
func (st *Store) abandon(ids []SessionID) error {
	var stored []SessionID
	for s, err := range st.Sessions(context.Background(), Query{Sessions: ids}) {
		if err == nil {
			stored = append(stored, s.ID)
		}
	}
	_, _, err := st.PruneSessions(context.Background(), stored...)
	return err
}
