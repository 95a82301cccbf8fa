package server

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

// A fixture is a running Server on loopback, with a store of its own.
type fixture struct {
	*testing.T
	*Server
	st     *store.Store
	client *http.Client
	logged logBuffer
	stop   func() error
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func start(t *testing.T, opts Options, changes ...func(*Server)) *fixture {
	f := &fixture{T: t, client: &http.Client{Transport: &http.Transport{}}}
	opts.Address = "127.0.0.1:0"
	opts.Intake = intake.Options{MaxBytes: cmp.Or(opts.Intake.MaxBytes, 1<<20), MaxSessions: 10, Timeout: time.Hour, Log: slog.New(slog.NewTextHandler(&f.logged, nil))}
	var err error
	f.Server, err = Listen(opts)
	check(t, err)
	for _, change := range changes {
		change(f.Server)
	}
	f.st, err = store.Open(t.TempDir(), nil)
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- f.Serve(ctx, f.st) }()
	f.stop = sync.OnceValue(func() error {
		cancel()
		return <-served
	})
	t.Cleanup(func() {
		f.client.CloseIdleConnections()
		check(t, errors.Join(f.stop(), f.st.Close()))
	})
	return f
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask takes a request as "METHOD PATH", and headers as "Name: value".
func (f *fixture) ask(request, body string, headers ...string) answer {
	f.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, f.URL()+path, strings.NewReader(body))
	check(f.T, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Set(name, value)
		}
	}
	response, err := f.client.Do(r)
	check(f.T, err)
	defer response.Body.Close()
	said, err := io.ReadAll(response.Body)
	check(f.T, err)
	return answer{response.StatusCode, response.Header, string(said)}
}

func (f *fixture) want(status int, request, body string, headers ...string) answer {
	f.Helper()
	a := f.ask(request, body, headers...)
	if a.status != status {
		f.Errorf("%s %q: %d %.200q, want %d", request, headers, a.status, a.body, status)
	}
	return a
}

const (
	upload = "POST /ingest?name=api"
	stack  = "main 1"
)

// samples returns how many of them the store holds.
func (f *fixture) samples() int64 {
	f.Helper()
	tree, err := f.st.CallTree(f.Context(), store.Query{Type: "samples"})
	if errors.Is(err, store.ErrNoData) {
		return 0
	}
	check(f.T, err)
	return tree.Total
}

// A slowUpload has sent only its header.
type slowUpload struct {
	*testing.T
	net.Conn
	replies *bufio.Reader
}

func (f *fixture) beginUpload(length int) slowUpload {
	f.Helper()
	conn, err := net.Dial("tcp", f.listener.Addr().String())
	check(f.T, err)
	f.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", upload, length)
	return slowUpload{f.T, conn, bufio.NewReader(conn)}
}

func (u slowUpload) want(status int) {
	u.Helper()
	response, err := http.ReadResponse(u.replies, nil)
	check(u.T, err)
	defer response.Body.Close()
	if response.StatusCode != status {
		u.Fatalf("got %s, want %d", response.Status, status)
	}
}
