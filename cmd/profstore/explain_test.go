package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

const (
	slowness   = 700 * time.Millisecond
	slowTraced = "4bf92f3577b34da6a3ce929d0e0e4736"
)

// A slowShop has a handler for each way to be slow.
type slowShop struct {
	prices   sync.Mutex
	upstream *httptest.Server
}

func (s *slowShop) reloadPrices(locked chan<- struct{}) {
	s.prices.Lock()
	defer s.prices.Unlock()
	close(locked)
	time.Sleep(slowness + slowness/2)
}

//go:noinline
func (s *slowShop) getPrice(*http.Request) {
	s.prices.Lock()
	defer s.prices.Unlock()
}

func produce(results chan<- int) {
	time.Sleep(slowness)
	results <- 1
}

func awaitResult(r *http.Request) {
	ctx, span := recorder.BeginContext(r.Context(), nil, "await")
	defer span.End()
	slog.New(recorder.LogHandler(nil)).InfoContext(ctx, "waiting", "for", r.URL.Path)
	results := make(chan int)
	go produce(results)
	<-results
}

func fanOut(r *http.Request) {
	var parts sync.WaitGroup
	parts.Go(func() { backOff(r) })
	parts.Wait()
}

func (s *slowShop) callUpstream(*http.Request) { fetch(s.upstream.Client(), s.upstream.URL) }

func backOff(*http.Request) { time.Sleep(slowness) }

func hang(*http.Request) { <-make(chan int) }

//go:norace
//go:noinline
func compute(*http.Request) {
	x := uint64(1)
	for began := time.Now(); time.Since(began) < slowness; {
		for range 1_000_000 {
			x = x*6364136223846793005 + 1
		}
	}
	runtime.KeepAlive(x)
}

// starve is compute, among so many busy goroutines that it seldom runs.
func starve(r *http.Request) {
	var stop atomic.Bool
	defer stop.Store(true)
	for range 30 {
		go func() {
			for !stop.Load() { //nolint:revive // it is to keep a CPU busy
			}
		}()
	}
	compute(r)
}

func fetch(client *http.Client, url string, header ...string) {
	request, _ := http.NewRequestWithContext(context.Background(), http.MethodGet, url, nil)
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	if response, err := client.Do(request); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
}

// slowService serves slow requests among quick ones, says when they are done, and waits to be killed.
func slowService() {
	runtime.GOMAXPROCS(2)
	if _, err := recorder.Start(os.Args[1], &recorder.Options{Name: "slow", Trace: true}); err != nil {
		panic(err)
	}
	shop := &slowShop{upstream: httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(slowness) }))}
	mux := http.NewServeMux()
	for name, handle := range map[string]func(*http.Request){
		"mutex": shop.getPrice, "channel": awaitResult, "upstream": shop.callUpstream, "sleep": backOff, "cpu": compute, "starved": starve,
		"hung": hang, "fan": fanOut, "quick": func(*http.Request) {},
	} {
		mux.HandleFunc("/"+name+"/", func(_ http.ResponseWriter, r *http.Request) { handle(r) })
	}
	url := httptest.NewServer(recorder.Middleware(mux)).URL
	var clients sync.WaitGroup
	onOneConnection := func(paths ...string) {
		clients.Go(func() {
			client := &http.Client{Transport: &http.Transport{}}
			for _, path := range paths {
				fetch(client, url+path, "traceparent", map[string]string{"/upstream/1": "00-" + slowTraced + "-00f067aa0ba902b7-01"}[path])
				time.Sleep(time.Millisecond)
			}
		})
	}
	go fetch(http.DefaultClient, url+"/hung/1")
	locked := make(chan struct{})
	go shop.reloadPrices(locked)
	<-locked
	for i := range 5 {
		onOneConnection(fmt.Sprint("/mutex/", i))
	}
	onOneConnection("/sleep/1", "/channel/1")
	onOneConnection("/channel/2", "/upstream/1")
	onOneConnection("/fan/1")
	onOneConnection("/cpu/1", "/sleep/2")
	onOneConnection(slices.Repeat([]string{"/quick/1"}, 700)...)
	clients.Wait()
	fetch(http.DefaultClient, url+"/starved/1")
	fmt.Println("done")
	_, _ = io.Copy(io.Discard, os.Stdin)
}

type slowAnswer struct {
	ID, Name, State string
	Duration        time.Duration `json:"duration_ns"`
	Explained       bool
	Data            struct {
		Path      string
		RequestID string `json:"request_id"`
	}
}

type explainAnswer struct {
	slowAnswer
	Summary, Advice string
	Parts           []struct {
		State     string
		Duration  time.Duration `json:"duration_ns"`
		Stack, By []string
	}
	Goroutines []struct {
		Function string
		Started  bool
	}
	Markers []struct{ Name, Text string }
}

// share returns how much of the interval was in a state and a function, and was ended by another.
func (e *explainAnswer) share(t *testing.T, state, function, by string) float64 {
	t.Helper()
	has := func(stack []string, name string) bool {
		return name == "" || slices.ContainsFunc(stack, func(f string) bool { return strings.HasSuffix(f, "."+name) })
	}
	var sum, matching time.Duration
	for _, p := range e.Parts {
		if sum += p.Duration; p.State == state && has(p.Stack, function) && has(p.By, by) {
			matching += p.Duration
		}
	}
	if sum != e.Duration {
		t.Errorf("the parts of %s add up to %v, and not %v", e.Name, sum, e.Duration)
	}
	return float64(matching) / float64(sum)
}

var slowCauses = map[string]struct{ state, function, by string }{
	"/mutex/": {"lock", "getPrice", "reloadPrices"}, "/channel/": {"channel", "awaitResult", "produce"}, "/upstream/": {"network", "callUpstream", ""},
	"/sleep/": {"sleep", "backOff", ""}, "/cpu/": {"running", "compute", ""}, "/starved/": {"runnable", "starve", ""}, "/hung/": {"channel", "hang", ""},
	"/fan/": {"lock", "fanOut", ""},
}

func (u user) wantExplained(requests []slowAnswer) {
	u.Helper()
	for _, r := range requests {
		want, e := slowCauses[r.Name], ask[explainAnswer](u, "explain", r.ID)
		share := e.share(u.T, want.state, want.function, want.by)
		if u.Logf("%s: %.1f%%: %s", r.Name, 100*share, e.Summary); share < 0.8 || !r.Explained {
			shown, _ := u.run("explain", r.ID)
			u.Errorf("want %+v:\n%s", want, shown)
		}
	}
}

func TestSlowRequestsAreExplainedAfterAKill(t *testing.T) {
	u := newUser(t)
	service := u.command("slow-service", u.store())
	_, out := started(t, service)
	out.Scan()
	slowest := func() []slowAnswer {
		return ask[[]slowAnswer](u, "slow", "--type", "HTTP", "--field", "path!=/quick/1", "--limit", "0")
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if starved := ask[[]slowAnswer](u, "slow", "--route", "/starved/"); ask[explainAnswer](u, "explain", starved[0].ID).Advice == "" {
			break
		}
	}
	kill(service)

	requests := slowest()
	if len(requests) != 14 || requests[0].Name != "/hung/" || requests[0].State != "unfinished" {
		t.Fatalf("the slowest are %+v", requests)
	}
	u.wantExplained(requests)
	if e := ask[explainAnswer](u, "explain", slowTraced); e.Name != "/upstream/" {
		t.Errorf("the trace ID gave %+v", e)
	}
	mutex := ask[[]slowAnswer](u, "slow", "--route", "/mutex/", "--status", "2xx", "-n", "1")[0]
	if shown, _ := u.run("explain", mutex.ID); !strings.Contains(strings.Split(shown, "\n")[0], "waiting for a mutex in profstore.(*slowShop).getPrice, released by profstore.(*slowShop).reloadPrices") {
		t.Errorf("got:\n%s", shown)
	}
	fan := ask[[]slowAnswer](u, "slow", "--route", "/fan/")[0]
	if e := ask[explainAnswer](u, "explain", fan.ID); !strings.HasSuffix(e.Summary, "woken by profstore.backOff") {
		t.Errorf("got %q", e.Summary)
	}
	if byRoute, _ := u.run("top", "--label", "route=/cpu/"); !strings.Contains(byRoute, ".compute") || strings.Contains(byRoute, "starve") {
		t.Errorf("the route's CPU time is in:\n%s", byRoute)
	}
	channel := ask[[]slowAnswer](u, "slow", "--grep", "GET /channel/2")[0]
	e := ask[explainAnswer](u, "explain", channel.ID)
	if got := fmt.Sprint(e.Markers); got != "[{await } {INFO waiting (for: /channel/2)}]" || !e.Goroutines[0].Started || !strings.HasSuffix(e.Goroutines[0].Function, ".produce") {
		t.Errorf("its markers are %s, and its goroutines %v", got, e.Goroutines)
	}

	t.Run("in a bundle", func(t *testing.T) {
		here, file, other := user{t, u.home}, filepath.Join(u.home, "slow.bundle"), newUser(t)
		here.run("export", "-o", file)
		other.run("import", file)
		for _, question := range [][]string{{"postmortem"}, {"explain", mutex.ID}, {"explain", requests[0].ID}, {"sessions"}} {
			want, _ := here.run(question...)
			if got, _ := other.run(question...); got != want {
				t.Errorf("%v printed:\n%s\nand not:\n%s", question, got, want)
			}
		}
	})
	t.Run("exported and imported", func(t *testing.T) {
		file, other := filepath.Join(u.home, "slow.trace"), newUser(t)
		user{t, u.home}.run("export", "--request", mutex.ID, "-o", file)
		other.run("import", file)
		if e := ask[explainAnswer](other, "explain", mutex.ID); e.share(t, "lock", "getPrice", "reloadPrices") < 0.8 {
			t.Errorf("got %+v", e)
		}
		if testenv.Rounds(1, 0) == 0 {
			return // building the tool takes long
		}
		if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "tool", "trace", "-d=footprint", file).CombinedOutput(); err != nil {
			t.Errorf("go tool trace: %v: %s", err, out)
		}
	})

	t.Run("evicted", func(t *testing.T) {
		file, other := filepath.Join(u.home, "slow.trace"), newUser(t)
		user{t, u.home}.run("export", "--request", mutex.ID, "-o", file)
		other.run("import", file, "--name", "slow") // the last chunk of a crash would stay
		st, err := store.Open(other.store(), nil)
		check(t, err)
		_, err = st.SetLimits(store.Limits{MaxBytes: 16 << 20})
		check(t, err)
		storetest.Flood(t, st, "slow")
		check(t, st.Close())
		var kept []slowAnswer
		listed, _ := other.run("slow", "--route", "/mutex/", "-n", "3", "--json")
		if check(t, json.Unmarshal([]byte(listed), &kept)); len(kept) != 3 {
			t.Fatalf("it kept %+v", kept)
		}
		for _, r := range kept {
			if shown, said := other.run("explain", r.ID); !r.Explained || !strings.Contains(shown, "released by profstore.(*slowShop).reloadPrices") || !strings.Contains(said, "are evicted") {
				t.Errorf("of %+v it said %s%s", r, said, shown)
			}
		}
		other.run("export", "--request", kept[0].ID, "-o", filepath.Join(other.home, "kept.trace"))
	})
}
