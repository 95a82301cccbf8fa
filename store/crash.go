package store

import (
	"bytes"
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
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/store/internal/catalog"
	"github.com/profstore/profstore/store/internal/clock"
	"github.com/profstore/profstore/store/internal/query"
	"github.com/profstore/profstore/store/internal/record"
)

// A dying process cannot write blocks, so its last words go to a plain file in this folder. The
// next writer folds the file into a chunk of its own, which stays as long as the session's last.
const crashDir = "crash"

// maxCrashReport is how much of a report is kept. The cause and its stack come first.
const maxCrashReport = 16 << 20

// reportShare returns how much of a budget one report may take, compressed.
func reportShare(maxBytes int64) int64 { return maxBytes / 16 }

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

// WriteCrashReport commits the last words of the process that the session is about, such as those
// of a session that it is a copy of. The zero time is now.
func (s *Session) WriteCrashReport(report CrashReport) error {
	at, err := s.st.clock.Stamp(report.Time)
	if err != nil {
		return err
	}
	return s.writer.WriteCrashReport(CrashReport{Time: clock.Time(at), Text: report.Text})
}

// SetCrashReport replaces the report of a session that has crashed. It is for the parent of the
// dead process, which knows more about its end.
func (st *Store) SetCrashReport(ctx context.Context, id SessionID, text string) error {
	if err := st.checkWritable(); err != nil {
		return err
	}
	if s, err := st.findSession(ctx, id); err != nil {
		return err
	} else if s.Status != Crashed {
		return fmt.Errorf("%w: session %v is %v, and has not crashed", ErrInvalid, id, s.Status)
	}
	// Readers and other writers see the old file or the new one, whole.
	path, access := st.crashPath(id), meta.Access(st.Dir())
	if err := access.Mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	draft, err := access.Open(path+".new", os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft.Name())
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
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
	words, err := st.readLastWords(id)
	return words.report(), err
}

// lastWords are the start of a crash file.
type lastWords struct {
	time  time.Time
	start []byte
	size  int64 // of the whole file
}

func (st *Store) readLastWords(id SessionID) (lastWords, error) {
	f, err := os.Open(st.crashPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		return lastWords{}, nil
	} else if err != nil {
		return lastWords{}, err
	}
	defer f.Close()
	start, err := io.ReadAll(io.LimitReader(f, maxCrashReport))
	stat, statErr := f.Stat()
	if err := cmp.Or(err, statErr); err != nil {
		return lastWords{}, err
	}
	return lastWords{stat.ModTime().UTC(), start, stat.Size()}, nil
}

func (w lastWords) report() CrashReport {
	report := CrashReport{Time: w.time, Text: string(w.start)}
	if rest := w.size - int64(len(w.start)); rest > 0 && len(w.start) > 0 {
		report.Text += fmt.Sprintf("\n[%d more bytes were not kept]\n", rest)
	}
	return report
}

// entry returns the record of as much of the report as fits a limit.
func (w lastWords) entry(id SessionID, limit int64) []byte {
	for {
		entry := record.CrashReportEntry(id, w.report())
		if int64(len(entry)) <= limit {
			return entry
		}
		w.start = w.start[:int64(len(w.start))*limit/int64(len(entry))*15/16]
		if end := bytes.LastIndexByte(w.start, '\n'); end > len(w.start)/2 {
			w.start = w.start[:end+1]
		}
	}
}

// foldLargeCrashFiles folds the crash files if they take more than the budget allows for. The
// process that left them may never start again to do it.
func (st *Store) foldLargeCrashFiles() error {
	var total int64
	for _, id := range st.crashFiles() {
		if stat, err := os.Stat(st.crashPath(id)); err == nil {
			total += stat.Size()
		}
	}
	if total == 0 {
		return nil
	}
	if l, err := st.Limits(); err != nil || total <= reportShare(l.MaxBytes) {
		return err
	}
	return st.foldCrashFiles()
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
		case s == nil && cat.Damage.Err() != nil, s != nil && (s.Status == Live || s.Exit != nil && s.Parts.Last().Chunk.State == chunkmgr.Live):
			continue // it may be all that is left of the session, or is still in use
		case s != nil && (s.Status == Crashed || s.Exit != nil):
			if foldErr := st.foldCrashFile(cat, s); foldErr != nil {
				err = errors.Join(err, foldErr)
				continue
			}
		}
		_ = os.Remove(st.crashPath(id)) // a neighbour may have been quicker
	}
	return err
}

func (st *Store) foldCrashFile(cat *catalog.Catalog, s *catalog.Session) error {
	words, err := st.readLastWords(s.ID)
	if err != nil || len(words.start) == 0 {
		return err
	}
	w := st.ring.NewWriter(record.ReportTag | chunkmgr.Tag(s.Parts.Last().Chunk.Number))
	_, err = w.Rotate(words.entry(s.ID, reportShare(cat.Listing.MaxBytes)))
	return errors.Join(err, w.Close())
}
