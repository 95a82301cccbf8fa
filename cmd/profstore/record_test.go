package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

var allocated []byte

//go:noinline
func allocateMebibytes(n int) {
	for range n {
		allocated = make([]byte, 1<<20)
	}
}

// pprofServer serves net/http/pprof at an address, which it prints. It allocates as many mebibytes
// as its second argument says, and then as each line of its input does.
func pprofServer() {
	runtime.MemProfileRate = 1 // so that the totals are exact
	allocate := func(text string) {
		n, _ := strconv.Atoi(text)
		allocateMebibytes(n)
		runtime.GC()
	}
	allocate(os.Args[2])
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		panic(err)
	}
	go func() { _ = http.Serve(listener, nil) }()
	fmt.Println(listener.Addr())
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		allocate(lines.Text())
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (u user) allocatedMebibytes(args ...string) (n int64) {
	for _, f := range u.top(append(args, "--type", "alloc_space")...).Functions {
		if strings.HasSuffix(f.Name, ".allocateMebibytes") {
			n = f.Self >> 20
		}
	}
	return n
}

func TestRecordFollowsAServerThroughTwoRestarts(t *testing.T) {
	if runtime.GOOS == "windows" {
		testenv.Missing(t, "SIGINT")
	}
	t.Parallel()
	u := newUser(t)
	u.run("config", "--max-size", "64MiB")
	var record *exec.Cmd
	address := "127.0.0.1:0"
	// The first run allocated its 50 before anybody looked. Each later one allocates more at its
	// start than the one before it ever did.
	for run, c := range []struct{ atStart, later, want int64 }{{50, 7, 7}, {60, 5, 65}, {70, 3, 73}} {
		server := u.command("pprof-server", address, fmt.Sprint(c.atStart))
		in, out := started(t, server)
		out.Scan()
		if address = out.Text(); run == 0 {
			record = u.command("profstore", "record", address, "--interval", "1s", "--name", "api")
			started(t, record)
		}
		session := []string{"--session", fmt.Sprint(run + 1)}
		eventually(t, "the first scrape", func() bool { return u.top(append(session, "--kind", "goroutine")...).Total > 0 })
		fmt.Fprintln(in, c.later)
		eventually(t, "the allocations", func() bool { return u.allocatedMebibytes(session...) == c.want })
		if run == 2 {
			check(t, record.Process.Signal(os.Interrupt))
			check(t, record.Wait())
		}
		kill(server)
	}
	sessions := ask[[]sessionAnswer](u, "sessions", "--name", "api", "--status", "closed")
	if total := u.allocatedMebibytes(); len(sessions) != 3 || total != 7+65+73 {
		t.Errorf("%d MiB in the sessions %v", total, sessions)
	}
}

func TestRecordRefusesATargetWithNoProfiles(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"404 Not Found": http.NotFound,
		"not a profile": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Welcome</html>") },
	} {
		server := httptest.NewServer(handler)
		defer server.Close()
		u := newUser(t)
		cmd := u.command("profstore", "record", server.URL)
		if said, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(said), want) {
			t.Errorf("want %q, got: %s", want, said)
		}
	}
}
