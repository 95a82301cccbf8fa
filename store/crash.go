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
	"strconv"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/meta"
)

// A dying process cannot write blocks, so its last words go to a plain file in this folder. The
// next writer folds the file into a chunk of its own, which stays as long as the session's last.
const crashDir = "crash"

// maxCrashReport is how much of a report is kept. The cause and its stack come first.
const maxCrashReport = 16 << 20

// reportTag marks the chunk of a crash report. The low bits are the session's last chunk.
const reportTag chunkmgr.Tag = 1 << 63

// A CrashReport is what a process wrote as it died.
type CrashReport struct {
	Time time.Time
	Text string
}

func (st *Store) crashPath(id SessionID) string {
	return filepath.Join(st.Dir(), crashDir, id.String())
}

// CrashFile returns a file for [runtime/debug.SetCrashOutput], or for any other last words. If
// the session crashes, what was written to it is its [Store.CrashReport]. The session closes the
// file, and removes it, when it is closed itself.
func (s *Session) CrashFile() (*os.File, error) {
	s.lane.mu.Lock()
	defer s.lane.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	if s.crashFile != nil {
		return s.crashFile, nil
	}
	path, access := s.st.crashPath(s.id), meta.Access(s.st.Dir())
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
	s, err := cat.session(id)
	if err != nil {
		return CrashReport{}, err
	}
	for _, c := range cat.reportChunks(s) {
		err := cat.scan(ctx, c, func(index.Span) bool { return report.Text == "" }, func(r *record) {
			if r.kind == kindCrashReport && r.session() == id {
				report.Time = timeOf(r.Varint())
				r.Unpack()
				report.Text = string(r.Rest())
			}
		})
		if err != nil {
			return CrashReport{}, err
		}
	}
	if report.Text != "" {
		return report, nil
	}
	return CrashReport{}, cat.damage.err()
}

func (cat *catalog) reportChunks(s *sessionEntry) (chunks []*chunkEntry) {
	for _, c := range cat.chunks {
		if c.Tag == reportTag|chunkmgr.Tag(s.parts.lastPart().chunk.Number) {
			chunks = append(chunks, c)
		}
	}
	return chunks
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
	files, _ := os.ReadDir(filepath.Join(st.Dir(), crashDir))
	if len(files) == 0 {
		return nil
	}
	cat, err := st.loadCatalog(context.Background())
	if err != nil {
		return err
	}
	for _, file := range files {
		n, notOurs := strconv.ParseUint(file.Name(), 10, 64)
		if notOurs != nil || n > cat.state.LastSession {
			continue
		}
		s, _ := cat.session(SessionID(n))
		switch {
		case s == nil && cat.damage.err() != nil, s != nil && s.Status == Live:
			continue // it may be all that is left of the session, or is still in use
		case s != nil && s.Status == Crashed:
			if foldErr := st.foldCrashFile(s); foldErr != nil {
				err = errors.Join(err, foldErr)
				continue
			}
		}
		_ = os.Remove(st.crashPath(SessionID(n))) // a neighbour may have been quicker
	}
	return err
}

func (st *Store) foldCrashFile(s *sessionEntry) error {
	report, err := st.readCrashFile(s.ID)
	if err != nil || report.Text == "" {
		return err
	}
	e := newEntry(kindCrashReport, s.ID)
	e.Varint(report.Time.UnixNano())
	e.Pack([]byte(report.Text))
	w := st.ring.NewWriter(reportTag | chunkmgr.Tag(s.parts.lastPart().chunk.Number))
	_, err = w.Rotate(e)
	return errors.Join(err, w.Close())
}
