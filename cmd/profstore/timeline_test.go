package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

const markersWritten = 60_000

// markingWriter writes markers of a type that the CLI has never heard of, says so, and waits
// to be killed.
func markingWriter() {
	upload := markers.MustRegister(markers.Schema{
		Name: "Upload", TableLabel: "part {marker.data.n} of {marker.data.size}",
		Fields: []markers.Field{{Key: "n", Format: markers.FormatInteger}, {Key: "size", Format: markers.FormatBytes}},
	})
	st, err := store.Open(os.Args[1], &store.Options{MaxBytes: 512 << 10})
	if err != nil {
		panic(err)
	}
	s, err := st.StartSession(store.SessionOptions{Name: "uploader"})
	for n := 0; n < markersWritten && err == nil; n++ {
		err = s.Mark(upload, "put", markers.Int("n", n), markers.Int("size", 4<<20))
	}
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// started starts cmd with pipes at both ends. It is killed when the test ends.
func started(t *testing.T, cmd *exec.Cmd) (io.WriteCloser, *bufio.Scanner) {
	t.Helper()
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { kill(cmd) })
	return in, bufio.NewScanner(out)
}

func kill(cmd *exec.Cmd) { _, _ = cmd.Process.Kill(), cmd.Wait() } // it may have ended already

func TestMarkersOutliveKillEvictionAndTheIndex(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	writer := u.command("marking-writer", u.store())
	if _, out := started(t, writer); !out.Scan() || out.Text() != "<nil>" {
		t.Fatalf("the writer said %q", out.Text())
	}
	kill(writer)
	u.run("prune", "--max-size", "200KiB")
	check(t, os.RemoveAll(filepath.Join(u.store(), "index.db")))

	listed, _ := u.run("markers", "--status", "crashed", "--type", "Upload", "--json")
	lines := strings.Split(strings.TrimSpace(listed), "\n")
	if len(lines) < 1000 || len(lines) > markersWritten/2 {
		t.Fatalf("%d markers are left", len(lines))
	}
	for i, line := range lines {
		var m struct {
			Text string
			Data struct{ N int }
		}
		check(t, json.Unmarshal([]byte(line), &m))
		if n := markersWritten - len(lines) + i; m.Data.N != n || m.Text != fmt.Sprintf("part %d,%03d of 4 MiB", n/1000, n%1000) {
			t.Fatalf("marker %d is %s", n, line)
		}
	}
}

func TestPipedLinesAreFollowedAsTheyArriveAcrossAKill(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("config", "--max-size", "8MiB")
	follower := u.command("profstore", "markers", "--name", "piped", "--follow")
	_, followed := started(t, follower)
	for run := range 2 {
		importer := u.command("profstore", "import", "-", "--name", "piped")
		pipe, _ := started(t, importer)
		for n := range 3 {
			name := fmt.Sprintf("run%d-line%d", run, n)
			// The start of the next line comes with it, and must not hold it up.
			_, err := fmt.Fprintf(pipe, "{\"record\":\"marker\",\"name\":%q}\n ", name)
			check(t, err)
			if run+n == 0 {
				followed.Scan() // the headings
			}
			if !followed.Scan() || !strings.Contains(followed.Text(), name) {
				t.Fatalf("waiting for %s, got %q", name, followed.Text())
			}
		}
		kill(importer)
	}
	if crashed := ask[[]sessionAnswer](u, "sessions", "--status", "crashed"); len(crashed) != 2 {
		t.Errorf("the crashed sessions are %v", crashed)
	}
	if runtime.GOOS != "windows" { // which cannot send the signal
		check(t, follower.Process.Signal(os.Interrupt))
		check(t, follower.Wait())
	}
}

func TestEndlessPipeEvictsItsOwnStart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var lines strings.Builder
	for n := range uint64(15_000) {
		fmt.Fprintf(&lines, `{"record":"marker","name":"m","data":{"n":"%x"}}`+"\n", n*0x9E3779B97F4A7C15)
	}
	cmd := u.command("profstore", "import", "-", "--max-size", "256KiB")
	cmd.Stdin = strings.NewReader(lines.String())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if got := ask[[]struct{ Truncated bool }](u, "sessions"); len(got) != 1 || !got[0].Truncated {
		t.Errorf("got %+v", got)
	}
}
