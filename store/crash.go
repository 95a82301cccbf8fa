package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/query"
	"github.com/profstore/profstore/store/internal/record"
)

// A dying process cannot write blocks, so its last words go to a plain file in this folder. The
// next writer folds the file into a chunk of its own, which stays as long as the session's last.
const crashDir = "crash"

// maxCrashReport is how much of a report is kept. The cause and its stack come first.
const maxCrashReport = 16 << 20

func (st *Store) crashPath(id SessionID) string {
	return filepath.Join(st.Dir(), crashDir, id.String())
}

// CrashFile returns a file for [runtime/debug.SetCrashOutput], or for any other last words. If
// the session crashes, what was written to it is its [Store.CrashReport]. The session closes the
// file, and removes it, when it is closed itself.
func (s *Session) CrashFile() (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	if s.crashFile != nil {
		return s.crashFile, nil
	}
	path, access := s.st.crashPath(s.ID()), meta.Access(s.st.Dir())
	if err := access.Mkdir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	var err error
	s.crashFile, err = access.Open(path, os.O_WRONLY|os.O_APPEND)
	return s.crashFile, err
}

func (s *Session) removeCrashFile() {
	if s.crashFile != nil {
		_, _ = s.crashFile.Close(), os.Remove(s.crashFile.Name()) // else the next writer does
	}
}

// CrashReport returns the report of a session, which is the zero one if it left none.
func (st *Store) CrashReport(ctx context.Context, id SessionID) (CrashReport, error) {
	// The file is read first, since it is removed only once its chunk exists.
	report, err := st.readCrashFile(id)
	cat, catErr := st.loadCatalog(ctx)
	if err := cmp.Or(err, catErr); err != nil {
		return CrashReport{}, err
	}
	return reportOf(ctx, cat, id, report)
}

// CrashReport is [Store.CrashReport].
func (v *View) CrashReport(ctx context.Context, id SessionID) (CrashReport, error) {
	report, err := v.st.readCrashFile(id)
	cat, catErr := v.catalog(ctx)
	if err := cmp.Or(err, catErr); err != nil {
		return CrashReport{}, err
	}
	if report.Time.IsZero() && slices.Contains(v.crashFiles, id) { // it has moved to a chunk that the view lacks
		return v.st.CrashReport(ctx, id)
	}
	return reportOf(ctx, cat, id, report)
}

// reportOf returns a session's report, which is inFile unless that is empty.
func reportOf(ctx context.Context, cat *catalog.Catalog, id SessionID, inFile CrashReport) (CrashReport, error) {
	s, err := cat.Session(id)
	switch {
	case err != nil:
		return CrashReport{}, err
	case inFile.Text != "":
		return inFile, nil
	}
	return query.CrashReport(ctx, cat, s)
}

// crashFiles returns the sessions that have a crash file.
func (st *Store) crashFiles() (ids []SessionID) {
	entries, _ := os.ReadDir(filepath.Join(st.Dir(), crashDir))
	for _, e := range entries {
		if n, notOurs := strconv.ParseUint(e.Name(), 10, 64); notOurs == nil {
			ids = append(ids, SessionID(n))
		}
	}
	return ids
}

func (st *Store) readCrashFile(id SessionID) (CrashReport, error) {
	f, err := os.Open(st.crashPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return CrashReport{}, nil
	} else if err != nil {
		return CrashReport{}, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxCrashReport))
	stat, statErr := f.Stat()
	if err := cmp.Or(err, statErr); err != nil {
		return CrashReport{}, err
	}
	if rest := stat.Size() - maxCrashReport; rest > 0 {
		text = fmt.Appendf(text, "\n[%d more bytes were not kept]\n", rest)
	}
	return CrashReport{Time: stat.ModTime().UTC(), Text: string(text)}, nil
}

// foldCrashFiles moves the reports of dead processes into chunks, and removes the files that
// have no use any more. A file that cannot be folded stays, and is read as it is.
func (st *Store) foldCrashFiles() error {
	// Listed before the catalog is loaded, which therefore knows every file's session.
	ids := st.crashFiles()
	if len(ids) == 0 {
		return nil
	}
	cat, err := st.loadCatalog(context.Background())
	if err != nil {
		return err
	}
	for _, id := range ids {
		if uint64(id) > cat.State.LastSession {
			continue
		}
		s, _ := cat.Session(id)
		switch {
		case s == nil && cat.Damage.Err() != nil, s != nil && s.Status == Live:
			continue // it may be all that is left of the session, or is still in use
		case s != nil && s.Status == Crashed:
			if foldErr := st.foldCrashFile(s); foldErr != nil {
				err = errors.Join(err, foldErr)
				continue
			}
		}
		_ = os.Remove(st.crashPath(id)) // a neighbour may have been quicker
	}
	return err
}

func (st *Store) foldCrashFile(s *catalog.Session) error {
	report, err := st.readCrashFile(s.ID)
	if err != nil || report.Text == "" {
		return err
	}
	w := st.ring.NewWriter(record.ReportTag | chunkmgr.Tag(s.Parts.Last().Chunk.Number))
	_, err = w.Rotate(record.CrashReportEntry(s.ID, report))
	return errors.Join(err, w.Close())
}
