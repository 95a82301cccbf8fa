package main

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/archive/s3"
	"github.com/profstore/profstore/internal/testenv"
)

// Writes must be signed. Anybody may read, which lets the test copy the bucket with no code of ours.
const seaweedIdentities = `{"identities": [
	{"name": "archiver", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin", "Read", "List", "Write"]},
	{"name": "anonymous", "actions": ["Read", "List"]}]}`

// A seaweed is a SeaweedFS server on loopback.
type seaweed struct {
	user
	args []string
	url  *url.URL
	cmd  *exec.Cmd
}

func newSeaweed(t *testing.T) *seaweed {
	s := &seaweed{user: newUser(t)}
	config := filepath.Join(s.home, "identities.json")
	check(t, os.WriteFile(config, []byte(seaweedIdentities), 0o600))
	s.args = []string{
		testenv.Program(t, "weed"), "server", "-dir=" + s.home, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.electionTimeout=300ms", "-master.heartbeatInterval=50ms", "-master.volumeSizeLimitMB=64", "-volume.max=30",
		"-s3", "-s3.config=" + config, "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(s.home, "filer"), "-s3.localSocket=" + filepath.Join(s.home, "s3"),
	}
	for _, service := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer l.Close() // only once all are chosen
		s.args, s.url = append(s.args, fmt.Sprintf("-%s=%d", service, l.Addr().(*net.TCPAddr).Port)), &url.URL{Scheme: "http", Host: l.Addr().String()}
	}
	return s
}

// start returns once the server takes writes.
func (s *seaweed) start() *s3.Bucket {
	var said bytes.Buffer
	cmd := s.command(s.args[0], s.args[1:]...)
	cmd.Dir, cmd.Stderr, s.cmd = s.home, &said, cmd
	check(s.T, cmd.Start())
	s.Cleanup(func() { killAndWait(cmd) })
	for _, variable := range s3Env(s.url.String()) {
		name, value, _ := strings.Cut(variable, "=")
		s.Setenv(name, value)
	}
	bucket, err := s3.NewBucket("fleet", "probe", s3.Options{})
	check(s.T, err)
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		if err := bucket.Put(s.Context(), "ready", []byte("yes")); err == nil {
			return bucket
		} else if time.Since(start) > 2*time.Minute {
			killAndWait(cmd)
			s.Fatalf("SeaweedFS did not start: %v\n%s", err, &said)
		}
	}
}

func killAndWait(cmd *exec.Cmd) { _, _ = cmd.Process.Kill(), cmd.Wait() }

func s3Env(endpoint string) []string {
	return []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=" + endpoint,
		"AWS_ACCESS_KEY_ID=key", "AWS_SECRET_ACCESS_KEY=secret", "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

func (s *seaweed) fetch(path, query string) []byte {
	reply, err := http.Get((&url.URL{Scheme: "http", Host: s.url.Host, Path: path, RawQuery: query}).String())
	check(s.T, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if check(s.T, err); reply.StatusCode != http.StatusOK {
		s.Fatalf("%s: %s\n%s", path, reply.Status, data)
	}
	return data
}

// download returns a folder with a copy of s3://fleet/archive.
func (s *seaweed) download() string {
	var listing struct {
		Keys        []string `xml:"Contents>Key"`
		IsTruncated bool
	}
	if check(s.T, xml.Unmarshal(s.fetch("/fleet", "list-type=2&prefix=archive/"), &listing)); listing.IsTruncated {
		s.Fatal("the bucket has too many objects")
	}
	dir := s.TempDir()
	for _, key := range listing.Keys {
		path := filepath.Join(dir, key)
		check(s.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, s.fetch("/fleet/"+key, ""), 0o600)))
	}
	return dir
}

// A tripwire is a proxy that strikes in the middle of one upload's body, or before its reply.
type tripwire struct {
	upload int // counts down
	midway bool
	strike func()
	mu     sync.Mutex
}

func (w *tripwire) before(s *seaweed) string {
	proxy := httputil.NewSingleHostReverseProxy(s.url)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if r.Method == http.MethodPut {
			w.upload--
		}
		if r.Method != http.MethodPut || w.upload != 0 {
			proxy.ServeHTTP(reply, r)
			return
		}
		if w.midway {
			w.cutShort(s, r)
		} else {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			w.strike()
		}
		panic(http.ErrAbortHandler)
	}))
	s.Cleanup(server.Close)
	return server.URL
}

func (w *tripwire) cutShort(s *seaweed, r *http.Request) {
	conn, err := net.Dial("tcp", s.url.Host)
	if err != nil {
		s.Error(err)
		return
	}
	defer conn.Close()
	r.Body = io.NopCloser(io.LimitReader(r.Body, r.ContentLength/2))
	var half bytes.Buffer
	_ = r.Write(&half) // it complains of the missing half
	if _, err := half.WriteTo(conn); err != nil {
		s.Error(err)
	}
	w.strike()
}

func (h *fleetHost) archiver(endpoint string, flags ...string) *exec.Cmd {
	cmd := h.command("profstore", append([]string{"archive", "s3://fleet/archive"}, flags...)...)
	cmd.Env = append(cmd.Env, s3Env(endpoint)...)
	return cmd
}

func TestArchiveOnS3WithArchiverAndServerKilled(t *testing.T) {
	e, server := duckDB(t), newSeaweed(t)
	checkConditionalWrites(t, server.start())
	fleet := newFleet(t)

	// Each run finishes what the last one committed, so these strike journals and files alike.
	for upload := 1; upload <= 16; upload++ {
		for i, h := range fleet {
			h.work()
			started := make(chan *os.Process, 1)
			wire := &tripwire{upload: upload, midway: (upload+i)%2 == 0, strike: func() { _ = (<-started).Kill() }}
			cmd := h.archiver(wire.before(server))
			check(t, cmd.Start())
			started <- cmd.Process
			if err := cmd.Wait(); cmd.ProcessState.Exited() && (err != nil || upload <= 5) { // no batch has fewer uploads
				t.Fatalf("the archiver was to be killed at upload %d: %v", upload, cmd.ProcessState)
			}
		}
	}
	e.answers(server.download(), map[string]string{"every file is whole": "FROM samples; FROM markers; FROM counters; FROM sessions;"})

	// The server dies under one upload, while the others watch too.
	struck := make(chan bool)
	wire := &tripwire{upload: 3, midway: true, strike: func() { _ = server.cmd.Process.Kill(); close(struck) }}
	var watchers []*exec.Cmd
	var said [3]strings.Builder
	for i, endpoint := range []string{server.url.String(), server.url.String(), wire.before(server)} {
		fleet[i].work()
		watchers = append(watchers, fleet[i].archiver(endpoint, "--watch", "--interval", "100ms"))
		watchers[i].Stderr = &said[i]
		check(t, watchers[i].Start())
	}
	select {
	case <-struck:
	case <-time.After(time.Minute):
		t.Fatal("the watcher shipped nothing")
	}
	killAndWait(server.cmd)
	for _, h := range fleet {
		h.work()
	}
	if out, err := fleet[0].archiver(server.url.String()).CombinedOutput(); err == nil || !bytes.Contains(out, []byte("unavailable")) {
		t.Errorf("with no server: %v: %s", err, out)
	}
	server.start()
	check(t, fleet[0].live.Close())
	for i, cmd := range watchers {
		check(t, cmd.Process.Signal(os.Interrupt))
		if err := cmd.Wait(); err != nil || strings.Contains(said[i].String(), "warning") {
			t.Errorf("a watcher: %v\n%s", err, &said[i])
		}
	}

	dir, calm := server.download(), t.TempDir()
	checkFleetSQL(t, e, dir, fleet)
	for _, h := range fleet {
		h.run("archive", filepath.Join(calm, "archive"))
	}
	tables := map[string]string{"samples": "FROM samples;", "markers": "FROM markers;", "counters": "FROM counters;"}
	got := e.answers(dir, tables)
	for table, want := range e.answers(calm, tables) {
		sameRows(t, table, got[table], want)
	}
}

// checkConditionalWrites checks what keeps a second archiver, or a late upload, from doing harm.
func checkConditionalWrites(t *testing.T, bucket *s3.Bucket) {
	first, err := bucket.Swap(t.Context(), "swapped", "", []byte("1"))
	check(t, err)
	second, err := bucket.Swap(t.Context(), "swapped", first, []byte("2"))
	check(t, err)
	for _, stale := range []string{"", first} {
		if _, err := bucket.Swap(t.Context(), "swapped", stale, []byte("3")); !errors.Is(err, s3.ErrChanged) {
			t.Errorf("a write with the tag %q: %v", stale, err)
		}
	}
	if data, tag, err := bucket.Get(t.Context(), "swapped"); string(data) != "2" || tag != second {
		t.Errorf("got %q with the tag %s (%v), want 2 with %s", data, tag, err, second)
	}
}
