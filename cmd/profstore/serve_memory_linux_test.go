package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/profstore/profstore/store"
)

func TestNoRequestTakesTheServerPastItsMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector multiplies memory")
	}
	t.Parallel()
	u := newUser(t)
	st, err := store.Open(u.store(), nil)
	check(t, err)
	session, err := st.StartSession(store.SessionOptions{Name: "busy"})
	check(t, err)
	batch := store.Timeline{Markers: make([]store.Marker, 10_000)}
	start := time.Now().Add(-time.Hour)
	for round := range 300 {
		for i := range batch.Markers {
			batch.Markers[i] = store.Marker{Name: "tick", Start: start.Add(time.Duration(round*len(batch.Markers)+i) * time.Microsecond)}
		}
		check(t, session.WriteTimeline(&batch))
	}
	check(t, st.Close())

	_, url := u.serve()
	if status, said := getOrPost(t, url+"/export/firefox", nil); status != http.StatusUnprocessableEntity || !strings.Contains(said, "more than 1000000") || !strings.Contains(said, "since") {
		t.Errorf("three million markers for Firefox: %d %s", status, said)
	}

	const maxMemory = 512 << 20
	server, url := u.serve("--max-memory", "512MiB")
	var clients sync.WaitGroup
	for path, body := range costlyRequests(16 << 20) {
		for range 2 {
			clients.Go(func() {
				if status, said := getOrPost(t, url+path, body); status != http.StatusServiceUnavailable && !strings.Contains(said, "too large") {
					t.Errorf("%s: %d %s", path, status, said)
				}
			})
		}
	}
	clients.Wait()
	for _, path := range []string{"/api/sessions", "/api/markers?limit=10"} {
		if status, said := getOrPost(t, url+path, nil); status != http.StatusOK {
			t.Errorf("afterwards, %s: %d %s", path, status, said)
		}
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
	check(t, err)
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
	if check(t, err); peak<<10 > maxMemory {
		t.Errorf("the server took %d MiB", peak>>10)
	}
	t.Logf("the server took %d MiB", peak>>10)
}

// costlyRequests each take far more memory than their size. Those with no body are queries.
func costlyRequests(size int) map[string][]byte {
	var folded []byte
	for i := 0; len(folded) < size-2000; i++ {
		folded = fmt.Appendf(folded, "%d%s 1\n", i, strings.Repeat(";f", 500))
	}
	field := func(number protowire.Number, value string) []byte {
		return protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value)
	}
	pprof := bytes.Join([][]byte{field(1, "\x08\x01"), field(6, ""), field(6, "cpu"), field(4, "\x08\x01"), field(4, "\x08\x02")}, nil)
	for depth := 1; len(pprof) < size-9000; depth++ { // each stack leaves the others near its root
		pprof = append(pprof, field(2, string(field(1, strings.Repeat("\x01", 4000)+"\x02"+strings.Repeat("\x01", depth)))+"\x10\x01")...)
	}
	return map[string][]byte{
		"/export/firefox":                  nil,
		"/api/markers?limit=3000000":       nil,
		"/ingest?name=a":                   folded,
		"/ingest?name=a&format=pprof":      pprof,
		"/push.v1.PusherService/Push":      bytes.Repeat(field(1, ""), size/2),
		"/ingest?name=a&format=speedscope": []byte(`{"shared": {"frames": [` + strings.Repeat("{},", size/3-20) + `{}]}}`),
	}
}

// getOrPost posts if there is a body. It returns the start of the answer.
func getOrPost(t *testing.T, url string, body []byte) (status int, said string) {
	send := func() (*http.Response, error) { return http.Post(url, "application/proto", bytes.NewReader(body)) }
	if body == nil {
		send = func() (*http.Response, error) { return http.Get(url) }
	}
	reply, err := send()
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer reply.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(reply.Body, 1000))
	return reply.StatusCode, string(start)
}
