package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// serve starts the server on a free port, and returns its URL.
func (u user) serve(args ...string) (*exec.Cmd, string) {
	u.Helper()
	cmd := u.command("profstore", append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Stderr = u.Output()
	out, err := cmd.StdoutPipe()
	check(u.T, err)
	check(u.T, cmd.Start())
	u.Cleanup(func() { kill(cmd) })
	var said struct{ URL string }
	check(u.T, json.NewDecoder(out).Decode(&said))
	return cmd, said.URL
}

func postStacks(url, stacks string) (status int) { return post(url, "text/plain", stacks) }

func post(url, contentType, body string) (status int) {
	response, err := http.Post(url, contentType, strings.NewReader(body))
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// stacksPerUpload of them each count 1, under a root that names the upload.
const stacksPerUpload = 50

func TestAKilledServerLosesNoAcknowledgedUpload(t *testing.T) {
	t.Parallel()
	t.Run("ingest", func(t *testing.T) {
		killUnderLoad(t, func(url, service string, run int, root string) int {
			var stacks string
			for i := range stacksPerUpload {
				stacks += fmt.Sprintf("%s;f%d 1\n", root, i)
			}
			return postStacks(fmt.Sprintf("%s/ingest?name=%s{run=%d}", url, service, run), stacks)
		})
	})
	t.Run("OTLP", func(t *testing.T) {
		killUnderLoad(t, func(url, service string, run int, root string) int {
			p := &store.Profile{Kind: store.CPU, Time: time.Now(), Types: []store.ValueType{{Name: "samples", Unit: "count"}}}
			for i := range stacksPerUpload {
				p.Samples = append(p.Samples, store.Sample{Stack: store.NewStack(store.NewFrame(root), store.NewFrame(fmt.Sprint("f", i))), Values: []int64{1}})
			}
			var body strings.Builder
			w := otlp.NewWriter()
			resource := w.Resource(&store.SessionInfo{ID: store.SessionID(run), Name: service})
			if err := errors.Join(resource.AddProfile(p, []int{0}), w.WriteProtobuf(&body)); err != nil {
				t.Error(err)
			}
			return post(url+"/v1development/profiles", "application/x-protobuf", body.String())
		})
	})
}

func killUnderLoad(t *testing.T, upload func(url, service string, run int, root string) (status int)) {
	t.Parallel()
	u := newUser(t)
	var acked sync.Map
	var count atomic.Int64
	// Whatever was acknowledged before the CLI began is there, and nothing is there in part.
	checkStore := func() {
		var want []string
		for name := range acked.Range {
			want = append(want, name.(string))
		}
		stored := map[string]int64{}
		for _, f := range u.top("--type", "samples").Functions {
			if stored[f.Name] = f.Total; strings.HasPrefix(f.Name, "upload") && f.Total != stacksPerUpload {
				t.Errorf("%s has %d samples", f.Name, f.Total)
			}
		}
		for _, name := range want {
			if stored[name] == 0 {
				t.Fatalf("%s was acknowledged, and is lost", name)
			}
		}
	}
	for round := range 3 {
		server, url := u.serve("--max-sessions", "6", "--log-level", "error")
		var clients sync.WaitGroup
		for c := range 8 {
			clients.Go(func() {
				for n := range 2000 {
					name := fmt.Sprintf("upload%d.%d.%d", round, c, n)
					// Some start a new session now and then, so that the kill may find one starting or ending.
					switch status := upload(url, fmt.Sprint("api", c%3), c+8*(c%2)*(n/4), name); status {
					case 0:
						return
					case http.StatusOK:
						acked.Store(name, true)
						count.Add(1)
					default:
						t.Errorf("%s: %d", name, status)
					}
				}
			})
		}
		before := count.Load()
		eventually(t, "uploads", func() bool { return count.Load() > before+20 })
		checkStore()
		killed := make(chan struct{})
		go func() {
			defer close(killed)
			kill(server)
		}()
		checkStore()
		<-killed
		clients.Wait()
		checkStore()
	}
	u.run("verify")
	// No client has crashed.
	if all, closed := ask[[]sessionAnswer](u, "sessions"), ask[[]sessionAnswer](u, "sessions", "--status", "closed"); len(all) != len(closed) {
		t.Errorf("only %d of %d sessions are closed", len(closed), len(all))
	}
}

func TestServeTakesItsTokenFromAFileAndStopsOnASignal(t *testing.T) {
	if runtime.GOOS == "windows" {
		testenv.Missing(t, "SIGTERM")
	}
	t.Parallel()
	u := newUser(t)
	file := filepath.Join(u.home, "token")
	check(t, os.WriteFile(file, []byte("\ufeffs3cret\r\n"), 0o600))
	server, url := u.serve("--token-file", file, "--log-level", "error")
	without, with := postStacks(url+"/ingest?name=api", "main 1"), postStacks(strings.Replace(url, "//", "//me:s3cret@", 1)+"/ingest?name=api", "main 2")
	if without != http.StatusUnauthorized || with != http.StatusOK {
		t.Errorf("%d without the token, and %d with it", without, with)
	}
	said, _ := u.command("profstore", "serve", "--listen", strings.TrimPrefix(url, "http://")).CombinedOutput()
	if !strings.Contains(string(said), "Choose another port") {
		t.Errorf("a second server on the port said %q", said)
	}
	check(t, server.Process.Signal(syscall.SIGTERM))
	check(t, server.Wait())
	if total := u.top("--type", "samples").Total; total != 2 {
		t.Errorf("the total is %d", total)
	}
}
