package ingest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	sdk "github.com/grafana/pyroscope-go"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// A wiretap stands before the service, and reads what an SDK sends with pprof's own library.
type wiretap struct {
	*fixture
	server *httptest.Server

	mu   sync.Mutex
	sent map[store.Kind][]*profile.Profile
}

func newWiretap(t *testing.T) *wiretap {
	w := &wiretap{fixture: newFixture(t), sent: map[store.Kind][]*profile.Profile{}}
	w.server = httptest.NewServer(w)
	t.Cleanup(w.server.Close)
	return w
}

func (w *wiretap) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the SDK was stopped
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if status, said := w.answer(r); status != http.StatusOK {
		w.Errorf("%s: %d %s", r.URL, status, said)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	field := func(name string) (data []byte) {
		if file, _, err := r.FormFile(name); err == nil {
			data, _ = io.ReadAll(file)
		}
		return data
	}
	if file := field("profile"); file != nil {
		body = file
	}
	p, err := profile.ParseData(body)
	if err != nil {
		w.Errorf("%s: %v", r.URL, err)
		return
	}
	kind := map[string]store.Kind{
		"cpu": store.CPU, "wall": store.Wall, "space": store.Heap, "inuse_space": store.Heap, "goroutine": store.Goroutine, "contentions": store.Mutex,
	}[p.PeriodType.Type]
	if bytes.Contains(field("sample_type_config"), []byte("block_count")) {
		kind = store.Block
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent[kind] = append(w.sent[kind], p)
}

func sum(p *profile.Profile, column int) (total int64) {
	for _, s := range p.Sample {
		total += s.Value[column]
	}
	return total
}

// hasSeen reports whether two profiles with samples have come, of each kind.
func (w *wiretap) hasSeen(kinds ...store.Kind) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !slices.ContainsFunc(kinds, func(kind store.Kind) bool {
		return len(slices.DeleteFunc(slices.Clone(w.sent[kind]), func(p *profile.Profile) bool { return sum(p, 0) == 0 })) < 2
	})
}

func (w *wiretap) workUntilSeen(work func(), kinds ...store.Kind) {
	for deadline := time.Now().Add(time.Minute); !w.hasSeen(kinds...); work() {
		if time.Now().After(deadline) {
			w.Fatalf("the SDK did not send all of %v", kinds)
		}
	}
}

// compare wants one session, in which each rate adds up to what was sent, and each level is as it was sent.
func (w *wiretap) compare(name string) {
	w.server.Close()
	all := w.sessions(store.Query{})
	if len(all) != 1 || all[0].Name != name || all[0].Labels["env"] != "test" || all[0].End.After(time.Now()) {
		w.Errorf("the sessions are %+v", all)
	}
	for kind, profiles := range w.sent {
		for column, t := range profiles[0].SampleType {
			var total int64
			var sent, stored []int64
			for _, p := range profiles {
				total, sent = total+sum(p, column), append(sent, sum(p, column))
			}
			for _, p := range w.profiles(store.Query{Kind: kind}) {
				stored = append(stored, 0)
				for _, s := range p.Samples {
					stored[len(stored)-1] += s.Values[column]
				}
			}
			slices.Sort(sent)
			if slices.Sort(stored); !slices.Equal(sent, stored) {
				w.Errorf("%s %s: sent %v, stored %v", kind, t.Type, sent, stored)
			}
			q := store.Query{Kind: kind, Type: t.Type}
			if !strings.HasPrefix(t.Type, "inuse_") && kind != store.Goroutine {
				w.wantTotal(q, total)
			} else if got := w.total(q); got >= total || got == 0 {
				w.Errorf("%s is %d, and its levels were %v", t.Type, got, sent)
			}
		}
	}
}

func (w *wiretap) wantLabelled(kind store.Kind, key, value string) {
	var want int64
	for _, p := range w.sent[kind] {
		for _, s := range p.Sample {
			if s.HasLabel(key, value) {
				want += s.Value[0]
			}
		}
	}
	if want == 0 {
		w.Errorf("the SDK sent no sample with %s=%s", key, value)
	}
	w.wantTotal(store.Query{Kind: kind, Type: "samples", Labels: []store.Matcher{store.LabelIs(key, value)}}, want)
}

var garbage []byte

// contend uses the CPU and the heap, and makes goroutines wait for a lock.
func contend() {
	var mu sync.Mutex
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			garbage = make([]byte, 1<<20)
			time.Sleep(time.Millisecond)
			for start := time.Now(); time.Since(start) < 10*time.Millisecond; {
				garbage[0]++
			}
		})
	}
	all.Wait()
}

func TestTheRealGoSDK(t *testing.T) {
	w := newWiretap(t)
	runtime.SetBlockProfileRate(1)
	defer runtime.SetBlockProfileRate(0)
	defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
	profiler, err := sdk.Start(sdk.Config{
		ApplicationName: "go.app", ServerAddress: w.server.URL, Tags: map[string]string{"env": "test"}, UploadRate: 200 * time.Millisecond,
		ProfileTypes: []sdk.ProfileType{
			sdk.ProfileCPU, sdk.ProfileAllocObjects, sdk.ProfileAllocSpace, sdk.ProfileInuseObjects, sdk.ProfileInuseSpace,
			sdk.ProfileGoroutines, sdk.ProfileMutexCount, sdk.ProfileMutexDuration, sdk.ProfileBlockCount, sdk.ProfileBlockDuration,
		},
	})
	check(t, err)
	sdk.TagWrapper(t.Context(), sdk.Labels("route", "busy"), func(context.Context) {
		defer func() { check(t, profiler.Stop()) }()
		w.workUntilSeen(contend, store.CPU, store.Heap, store.Goroutine, store.Mutex, store.Block)
	})
	w.compare("go.app")
	w.wantLabelled(store.CPU, "route", "busy")
}

// node-with-pyroscope is a Node that can require @pyroscope/nodejs. .ci/run makes one.
func TestTheRealNodeSDK(t *testing.T) {
	node, w := testenv.Program(t, "node-with-pyroscope"), newWiretap(t)
	cmd := exec.CommandContext(t.Context(), node, "testdata/client.js", w.server.URL)
	cmd.Stderr = t.Output()
	stdin, err := cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	w.workUntilSeen(func() { time.Sleep(20 * time.Millisecond) }, store.Wall, store.Heap)
	check(t, stdin.Close())
	check(t, cmd.Wait())
	w.compare("node-app")
	w.wantLabelled(store.Wall, "route", "busy")
	for _, p := range w.profiles(store.Query{Kind: store.Wall}) {
		if !slices.ContainsFunc(w.sent[store.Wall], func(sent *profile.Profile) bool { return p.Time.Add(p.Duration).UnixNano() == sent.TimeNanos }) {
			t.Errorf("a profile of %v from %v does not end when the SDK stamped it", p.Duration, p.Time)
		}
	}
}
