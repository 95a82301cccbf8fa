package mount

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

func (f *fixture) mark(s *store.Session, count int) {
	for range count {
		check(f.T, s.Mark(nil, "tick"))
	}
}

func TestSessionsAreOrdinaryFiles(t *testing.T) {
	f := mounted(t)
	f.run("test ! -e m/sessions/1; test ! -e m/inbox/.git; cp $PROFILE m/inbox/ci/")
	want := "m:\ninbox\nsessions\n\nm/inbox:\nci\n\nm/inbox/ci:\ncpu.pb.gz\n\nm/sessions:\n1\n\nm/sessions/1:\ncpu.pb.gz\nfirefox.json\nmarkers.jsonl\nsession.json\n"
	if got := f.run("ls -R m"); got != want {
		t.Errorf("ls says:\n%s", got)
	}
	f.run(`for name in m/sessions/1/*; do test $(stat -c %s $name) = $(cat $name | wc -c); done
		cp -r m/sessions/1 copy; diff -r copy m/sessions/last; gzip -t copy/cpu.pb.gz
		tar -cf all.tar m/sessions; tar -df all.tar`)
}

func TestNothingOutsideTheInboxCanBeChanged(t *testing.T) {
	f := mounted(t)
	f.run("echo 'a 1' > m/inbox/ci/p")
	name := f.path("sessions/1/session.json")
	for _, err := range []error{
		os.WriteFile(name, nil, 0o600), os.WriteFile(f.path("sessions/1/new"), nil, 0o600), os.WriteFile(f.path("new"), nil, 0o600),
		os.Truncate(name, 0), os.Chmod(name, 0o777), syscall.Access(name, 2), syscall.Unlink(name),
		syscall.Rmdir(f.path("sessions/1")), syscall.Rmdir(f.path("inbox")), os.Mkdir(f.path("sessions/2"), 0o700),
		os.Rename(name, f.path("inbox/ci/q")), os.Rename(f.path("inbox/ci/p"), name),
	} {
		f.wantErrno(err, syscall.EROFS)
	}
	f.want("ci=1")

	f.unmount()
	f.mount("read-only")
	if got := f.run("ls m; ls m/sessions"); got != "sessions\n1\n" {
		t.Errorf("a read-only mount has %q", got)
	}
}

func TestAnOpenFileOfALiveSessionStaysAsItWas(t *testing.T) {
	f := mounted(t)
	s, err := f.st.StartSession(store.SessionOptions{Name: "api"})
	check(t, err)
	f.mark(s, 100)
	name := f.path("sessions/1/markers.jsonl")
	first, err := os.Open(name)
	check(t, err)
	defer first.Close()

	f.mark(s, 1000)
	f.eventually("the new markers came", func() bool {
		now, err := os.ReadFile(name)
		check(t, err)
		return bytes.Count(now, []byte("\n")) == 1100
	})
	stat, err := first.Stat()
	check(t, err)
	was, err := io.ReadAll(first)
	check(t, err)
	if lines := bytes.Count(was, []byte("\n")); lines != 100 || int64(len(was)) != stat.Size() {
		t.Errorf("read %d lines in %d bytes, from a file of %d", lines, len(was), stat.Size())
	}
	mapped, err := syscall.Mmap(int(first.Fd()), 0, len(was), syscall.PROT_READ, syscall.MAP_SHARED)
	check(t, err)
	if !bytes.Equal(mapped, was) {
		t.Error("the file is not the same when it is mapped")
	}
	check(t, syscall.Munmap(mapped))
}

func TestUnmountingWhileInUse(t *testing.T) {
	f := mounted(t)
	f.run("echo 'a 1' > m/inbox/ci/done; echo 'a 2' > m/inbox/ci/.waiting")
	w := f.create("inbox/ci/open")
	w.write("a 4\n")
	f.unmount()

	if entries, err := os.ReadDir(f.path("")); len(entries) > 0 || err != nil {
		t.Errorf("the mount point has %v: %v", entries, err)
	}
	if w.Close() == nil {
		t.Error("the close of a file that was not stored succeeded")
	}
	f.wantLog("inbox/ci/open: not stored: it was still being written")
	f.wantLog("inbox/ci/.waiting: not stored: it never got a name")
	f.want("ci=1")
}

func TestUnmountingFromOutsideEndsTheProcess(t *testing.T) {
	f := mounted(t)
	check(t, detach(f.path("")))
	check(t, f.child.Wait())
	f.child = nil
}

func TestTheMountOfAKilledProcessIsClearedAway(t *testing.T) {
	f := mounted(t)
	f.run("echo 'a 1' > m/inbox/ci/p; ln -s m link")
	if _, err := preparePoint(&Options{Dir: f.path(""), StoreDir: f.st.Dir()}); !strings.Contains(fmt.Sprint(err), "mounted already") {
		t.Errorf("a second mount: %v", err)
	}
	check(t, f.child.Process.Kill())
	_, f.child = f.child.Wait(), nil
	if got := resolve(filepath.Join(f.work, "link")); got != f.path("") {
		t.Errorf("a link to the dead mount leads to %s", got)
	}

	f.mount("writable")
	f.wantLog("cleared away")
	f.run("test -s m/sessions/1/session.json")
	f.want("ci=1")
}

func TestMountPointsThatWouldDoHarm(t *testing.T) {
	work := t.TempDir()
	in := func(name string) string { return filepath.Join(work, name) }
	check(t, errors.Join(os.MkdirAll(in("full/store"), 0o700), os.WriteFile(in("file"), nil, 0o600), os.Symlink(in("full/store"), in("link"))))
	for _, c := range []struct{ dir, storeDir, want string }{
		{in("full/store"), in("full/store"), "inside the store"},
		{in("full/store/a/b"), in("link"), "inside the store"},
		{in("link/m"), in("full/store"), "inside the store"},
		{in("new"), in("new/store"), "would hide the store"},
		{os.TempDir(), "/nowhere", "temporary files"},
		{in("full"), in("other"), "is not empty"},
		{in("file"), in("other"), "not a directory"},
		{"", in("other"), "path is empty"},
		{in("full/store2"), in("full/store"), "<nil>"},
	} {
		if _, err := preparePoint(&Options{Dir: c.dir, StoreDir: c.storeDir}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with the store %s: %v, want %q", c.dir, c.storeDir, err, c.want)
		}
	}
}

func TestWithoutFUSEItSaysWhatToInstall(t *testing.T) {
	if testenv.FUSE(t); os.Geteuid() != 0 {
		testenv.Missing(t, "root, to hide /dev/fuse from a process")
	}
	work := t.TempDir()
	cmd := exec.Command("unshare", "--mount", "sh", "-ec", `mount -t tmpfs none /dev; exec "$0" m store`, os.Args[0])
	cmd.Dir, cmd.Env = work, append(os.Environ(), childVariable+"=writable")
	if out, err := cmd.CombinedOutput(); err == nil || !bytes.Contains(out, []byte("apt install fuse3")) {
		t.Errorf("%v: %s", err, out)
	}
	if left, _ := os.ReadDir(work); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
