package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/profstore/profstore/internal/intake"
)

func TestStalledUploadsOfTheLargestSizeHoldNobodyUp(t *testing.T) {
	t.Parallel()
	const size = 16 << 20
	f := start(t, Options{Intake: intake.Options{MaxBytes: size}})
	padding := "#" + strings.Repeat("-", size-len(stack)-2) + "\n"
	var stalled []slowUpload
	for i := range 6 {
		stalled = append(stalled, f.beginUpload(size))
		stalled[i].want(http.StatusContinue)
		fmt.Fprint(stalled[i], padding)
	}
	f.want(http.StatusOK, upload, stack)
	f.want(http.StatusOK, upload, padding+stack)
	fmt.Fprint(stalled[5], stack)
	if stalled[5].want(http.StatusOK); f.samples() != 3 {
		t.Errorf("%d samples are stored", f.samples())
	}
}

// askWithoutReading returns once the answer has begun.
func askWithoutReading(t *testing.T, address, path string) {
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path)
	if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "200") {
		t.Fatalf("%s: %q, %v", path, status, err)
	}
}

func TestClientsThatDoNotReadAnExportHoldNobodyUp(t *testing.T) {
	t.Parallel()
	f := start(t, Options{}, func(s *Server) { s.timeouts.stall = time.Hour })
	var stacks strings.Builder // sixteen uploads of them are far more than a socket holds
	for i := range 16 {
		fmt.Fprintln(&stacks, strings.Repeat("f", 60<<10)+fmt.Sprint(i), 1)
	}
	for range 16 {
		f.want(http.StatusOK, upload, stacks.String())
	}
	for range 5 {
		askWithoutReading(t, f.listener.Addr().String(), "/export/jsonl")
	}
	f.want(http.StatusOK, "GET /api/top?limit=1", "")
}

// serveQuery serves one handler as a query, behind a gate with one turn.
func (f *fixture) serveQuery(h http.HandlerFunc) *httptest.Server {
	g := &gate{maxBody: 1, maxWaiting: 1, maxWait: time.Minute, turns: make(chan struct{}, 1)}
	server := httptest.NewServer(f.observe(newMetrics(f.Server, nil, nil), g.wrap((&queries{timeouts: f.timeouts, memory: f.memory}).wrap(h))))
	f.Cleanup(server.Close)
	return server
}

func TestTheOldestOfTooManySlowReadersIsCutOff(t *testing.T) {
	t.Parallel()
	f := start(t, Options{}, func(s *Server) { s.timeouts.stall, s.timeouts.slowReader = time.Hour, 0 })
	cut, piece := make(chan string, maxSlowReaders+1), make([]byte, 1<<20)
	server := f.serveQuery(func(w http.ResponseWriter, r *http.Request) {
		for range 1 << 10 {
			if _, err := w.Write(piece); err != nil {
				break
			}
		}
		cut <- r.URL.Path
	})
	for i := range maxSlowReaders + 1 {
		askWithoutReading(t, server.Listener.Addr().String(), fmt.Sprint("/", i))
	}
	if first := <-cut; first != "/0" {
		t.Errorf("%s was cut off", first)
	}
}

func TestAQueryThatIsStoppedSaysWhyOrBreaksOff(t *testing.T) {
	t.Parallel()
	var heap atomic.Int64
	f := start(t, Options{}, func(s *Server) { s.memory.heap = heap.Load })
	server := f.serveQuery(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Disposition", "attachment")
		if r.URL.Path == "/begun" {
			_, _ = w.Write(make([]byte, 1<<16))
		}
		heap.Store(1 << 40)
		<-r.Context().Done()
		heap.Store(0)
		if _, err := fmt.Fprint(w, "the rest"); err != nil && r.URL.Path == "/aborts" {
			panic(http.ErrAbortHandler)
		}
	})
	for path, want := range map[string]string{"/": `503 "" the query was stopped`, "/aborts": "503", "/begun": "unexpected EOF"} {
		reply, err := http.Get(server.URL + path)
		check(t, err)
		said, err := io.ReadAll(reply.Body)
		got := fmt.Sprintf("%d %q %.30s %v", reply.StatusCode, reply.Header.Get("Content-Disposition"), said, err)
		if check(t, reply.Body.Close()); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestTheOldestQueryIsStoppedAndTheOthersGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heap atomic.Int64
		g := newMemoryGuard(400)
		g.heap = heap.Load
		old, oldDone := g.watch(t.Context())
		young, youngDone := g.watch(t.Context())
		heap.Store(100)
		if time.Sleep(time.Second); old.Err() != nil {
			t.Error("a query was stopped within the limit")
		}
		heap.Store(101)
		<-old.Done()
		heap.Store(1)
		oldDone()
		if time.Sleep(time.Second); young.Err() != nil || !strings.Contains(context.Cause(old).Error(), "--max-memory of 400 B") {
			t.Errorf("the old query: %v; the young one: %v", context.Cause(old), young.Err())
		}
		youngDone()
		time.Sleep(time.Second) // the test fails if the guard goes on polling
	})
}

func TestIdleConnectionsAreNotKeptNearTheLimit(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	for others, kept := range map[int64]bool{0: true, maxConnections * 3 / 4: false} {
		f.connections.Add(others)
		reply, err := f.client.Get(f.URL() + "/ready")
		check(t, err)
		if check(t, reply.Body.Close()); reply.Close == kept {
			t.Errorf("beside %d connections, one is closed: %v", others, reply.Close)
		}
		f.connections.Add(-others)
	}
}
