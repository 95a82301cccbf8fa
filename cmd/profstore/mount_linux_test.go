package main

import (
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
)

func TestASignalUnmountsEvenWhileInUse(t *testing.T) {
	testenv.FUSE(t)
	t.Parallel()
	u := newUser(t)
	dir := filepath.Join(u.home, "m")
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup, for the command too
		signals = append(signals, syscall.SIGHUP)
	}
	for i, sent := range signals {
		mount := u.command("profstore", "mount", dir)
		mount.Cancel = func() error { return mount.Process.Signal(syscall.SIGTERM) } // a kill would leave the mount
		out, err := mount.StdoutPipe()
		check(t, err)
		check(t, mount.Start())
		t.Cleanup(func() { _ = mount.Wait() })
		_, err = out.Read(make([]byte, 1))
		check(t, err)

		check(t, u.command("cp", "testdata/profiles/cpu.pb.gz", filepath.Join(dir, "inbox", "ci")).Run())
		busy, err := os.Open(filepath.Join(dir, "sessions"))
		check(t, err)
		check(t, mount.Process.Signal(sent))
		check(t, mount.Wait())
		_ = busy.Close()
		if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
			t.Errorf("after %v, the mount point has %v: %v", sent, left, err)
		}
		if sessions := ask[[]sessionAnswer](u, "sessions", "--name", "ci", "--status", "closed"); len(sessions) != i+1 {
			t.Errorf("after %v, the sessions are %v", sent, sessions)
		}
	}
}
