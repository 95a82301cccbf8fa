package faults

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// IDs that need no account.
const alice, bob, team = 60001, 60002, 60100

// openFolder returns a folder in which anybody may create a store.
func openFolder(t *testing.T) string {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "the right to act as other users")
	}
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.Chmod(dir, 0o777))
	return dir
}

func (l *ledger) runAs(t *testing.T, user uint32, j *job) {
	t.Helper()
	c := newChild(t, j)
	c.SysProcAttr.Credential = &syscall.Credential{Uid: user, Gid: user, Groups: []uint32{team}}
	check(t, c.Start())
	c.wait(t, l)
}

func wantModes(t *testing.T, dir string, file, folder fs.FileMode, group int) {
	t.Helper()
	check(t, filepath.Walk(dir, func(path string, stat fs.FileInfo, err error) error {
		check(t, err)
		want, has := file, int(stat.Sys().(*syscall.Stat_t).Gid)
		if stat.IsDir() {
			want = folder
		}
		if stat.Mode().Perm() != want || group != 0 && has != group {
			t.Errorf("%s has mode %v and group %d", path, stat.Mode(), has)
		}
		return nil
	}))
}

func TestFilesArePrivateWhateverTheUmaskAndTheParent(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	parent := t.TempDir()
	check(t, os.Chmod(parent, 0o777|fs.ModeSetgid))
	dir, l := filepath.Join(parent, "store"), newLedger()
	l.record(t, dir, "api", 100)
	wantModes(t, dir, 0o600, 0o700, 0)
	check(t, reader(t, dir).Backup(t.Context(), filepath.Join(parent, "backup")))
	wantModes(t, filepath.Join(parent, "backup"), 0o600, 0o700, 0)
}

func TestGroupHoldsForWhatAnyMemberMakesLater(t *testing.T) {
	dir, l := filepath.Join(openFolder(t), "store"), newLedger()
	defer syscall.Umask(syscall.Umask(0o077))
	l.runAs(t, alice, &job{Dir: dir, Name: "api", Sessions: 2})
	check(t, open(t, dir, &store.Options{Group: team, MaxBytes: tightBudget}).Close())
	for _, name := range []string{"index.db", "meta.lock"} {
		check(t, os.Remove(filepath.Join(dir, name)))
	}
	// Each resumes, recovers and evicts the other's chunks.
	l.runAs(t, bob, &job{Dir: dir, Name: "api", Sessions: 99, Point: midAppend, Signal: syscall.SIGKILL})
	l.runAs(t, alice, &job{Dir: dir, Name: "api", Sessions: 8})
	l.runAs(t, bob, &job{Dir: dir, Name: "api", Sessions: 8})
	st := open(t, dir, nil)
	s, err := st.StartSession(store.SessionOptions{})
	check(t, err)
	check(t, errorOf(s.CrashFile()))
	wantModes(t, dir, 0o660, 0o770, team)
	check(t, st.Close())
	l.wantWhole(t, dir)

	check(t, open(t, dir, &store.Options{Group: -1}).Close())
	l.record(t, dir, "api", 100)
	wantModes(t, dir, 0o600, 0o700, 0)
}

func TestRootDoesNotShutTheOwnerOut(t *testing.T) {
	dir, l := filepath.Join(openFolder(t), "store"), newLedger()
	l.runAs(t, alice, &job{Dir: dir, Name: "api", Sessions: 1})
	l.record(t, dir, "sudo", 100)
	l.runAs(t, alice, &job{Dir: dir, Name: "api", Sessions: 1})
	l.runAs(t, alice, &job{Dir: dir, Reads: true, Sessions: 1})
}

func TestChunkThatCannotBeOpenedStopsNeitherReadingNorWriting(t *testing.T) {
	dir, l := filepath.Join(openFolder(t), "store"), newLedger()
	l.runAs(t, alice, &job{Dir: dir, Name: "api", Sessions: 1})
	check(t, os.Chmod(chunkFiles(t, dir)[0], 0))
	l.runAs(t, alice, &job{Dir: dir, Name: "api", Sessions: 2})
	l.wantWhole(t, dir) // root still reads it

	looped := chunkFiles(t, dir)[0]
	check(t, os.Remove(looped))
	check(t, os.Symlink(looped, looped))
	id := l.record(t, dir, "api", 10)
	got, err := read(reader(t, dir))
	check(t, err)
	if wantError(t, got.warnings["raw"], syscall.ELOOP); got.records[key{id, 9}] == 0 {
		t.Error("the other chunks were not read")
	}
}

func TestCopyOfALiveStoreIsQueriedOnReadOnlyMedia(t *testing.T) {
	dir, media, l := newStore(t, roomyBudget), mountTmpfs(t, "2m"), newLedger()
	l.record(t, dir, "web", 100)
	l.crash(t, &job{Dir: dir, Name: "api", NeverTend: true}, 60, 0)
	copied := filepath.Join(media, "elsewhere")
	replaceWithCopy(t, copied, dir)
	check(t, syscall.Mount("", media, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	l.wantWhole(t, copied)
	check(t, reader(t, copied).Backup(t.Context(), filepath.Join(t.TempDir(), "backup")))
	wantError(t, errorOf(open(t, copied, nil).StartSession(store.SessionOptions{})), syscall.EROFS)
}
