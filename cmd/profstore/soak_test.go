package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store/recorder"
)

var soak = flag.Duration("soak", 3*time.Second, "how long TestSoak runs")

// soakingService handles requests until its input ends, and prints how many. One that is named
// "fragile" panics instead.
func soakingService() {
	name := os.Args[2]
	r, err := recorder.Start(os.Args[1], &recorder.Options{Name: name, Trace: true, SlowThreshold: 50 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	var ended atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		ended.Store(true)
	}()
	logger, handled := slog.New(recorder.LogHandler(slog.LevelInfo)), 0
	for ; !ended.Load() || handled == 0; handled++ {
		_ = recorder.Do(context.Background(), recorder.Request{Route: fmt.Sprint("job", handled%5)}, func(ctx context.Context) error {
			logger.InfoContext(ctx, "working", "on", rand.Uint64(), "with", strings.Repeat("x", 300))
			if time.Sleep(3 * time.Millisecond); handled%1000 == 999 {
				time.Sleep(60 * time.Millisecond)
			}
			return nil
		})
	}
	if name == "fragile" {
		panic("as planned")
	}
	if err := r.Stop(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(handled)
}

// A footprint is what the kernel says that a process holds.
type footprint struct{ anonymousKiB, files int }

func footprintOf(t *testing.T, p *os.Process) footprint {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	check(t, err)
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.Pid))
	check(t, err)
	size, err := strconv.Atoi(string(regexp.MustCompile(`RssAnon:\s+(\d+)`).FindSubmatch(status)[1]))
	check(t, err)
	return footprint{size, len(files)}
}

// wantFlat compares the medians of the second and the last quarter. The first is for warming up.
func wantFlat(t *testing.T, name string, all []footprint) {
	quarter := func(n int) footprint {
		part := slices.Clone(all[len(all)*n/4 : len(all)*(n+1)/4])
		slices.SortFunc(part, func(a, b footprint) int { return a.anonymousKiB - b.anonymousKiB })
		memory := part[len(part)/2].anonymousKiB
		slices.SortFunc(part, func(a, b footprint) int { return a.files - b.files })
		return footprint{memory, part[len(part)/2].files}
	}
	early, late := quarter(1), quarter(3)
	if t.Logf("%s, by quarter: %+v", name, []footprint{quarter(0), early, quarter(2), late}); late.anonymousKiB > early.anonymousKiB*5/4+4<<10 || late.files > early.files+8 {
		t.Errorf("%s has grown", name)
	}
}

// Every sort of writer shares a small budget, and the answers are checked against what they did.
func TestSoak(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("needs Linux, and more time than -short has")
	}
	t.Parallel()
	// A writer's memory follows the number of chunks, and each crash leaves small ones. In this
	// budget their number has settled after five minutes.
	const budget = 6 << 20
	shell, u := testenv.Program(t, "sh"), newUser(t)
	u.run("config", "--max-size", strconv.Itoa(budget))
	server, url := u.serve("--log-level", "error")
	service := u.command("soaking", u.store(), "steady")
	var printed strings.Builder
	service.Stdout, service.Stderr = &printed, t.Output()
	input, err := service.StdinPipe()
	check(t, err)
	check(t, service.Start())

	var working sync.WaitGroup
	end := time.Now().Add(*soak)
	every := func(pause time.Duration, work func()) {
		working.Go(func() {
			for work(); time.Now().Before(end) && !t.Failed(); work() {
				time.Sleep(pause)
			}
		})
	}
	var sent, uploaded, panics, exits, queries atomic.Int64
	upload := func() {
		var stacks strings.Builder
		for range stacksPerUpload {
			fmt.Fprintf(&stacks, "main;a%d;b%d;c%d 1\n", rand.IntN(20), rand.IntN(20), rand.IntN(20))
		}
		if status := postStacks(fmt.Sprintf("%s/ingest?name=uploads{run=%d}", url, sent.Add(1)/500), stacks.String()); status != http.StatusOK {
			t.Errorf("an upload got %d", status)
		}
		uploaded.Add(1)
	}
	upload()
	every(20*time.Millisecond, upload)
	dieWith := func(code int, count *atomic.Int64, cmd *exec.Cmd) {
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code {
			t.Errorf("%v: %v: %s", cmd.Args, cmd.ProcessState, out)
		}
		count.Add(1)
	}
	every(2*time.Second, func() { dieWith(2, &panics, u.command("soaking", u.store(), "fragile")) })
	every(2*time.Second, func() {
		dieWith(3, &exits, u.command("profstore", "run", "--name", "script", "--", shell, "-c", "echo giving up >&2; exit 3"))
	})
	every(time.Second, func() {
		least := uploaded.Load()
		total, err := totalFrom(url + "/api/top?name=uploads&type=samples")
		if queries.Add(1); err != nil || total < least*stacksPerUpload || total > sent.Load()*stacksPerUpload {
			t.Errorf("%d uploads give %d, %v", least, total, err)
		}
	})
	var peak int64
	var ofServer, ofService []footprint
	for ; time.Now().Before(end) && !t.Failed(); time.Sleep(200 * time.Millisecond) {
		peak = max(peak, testenv.DiskBytes(u.store()))
		ofServer, ofService = append(ofServer, footprintOf(t, server.Process)), append(ofService, footprintOf(t, service.Process))
	}
	working.Wait()
	check(t, input.Close())
	check(t, service.Wait())

	stdout, _ := u.run("top", "--json", "--name", "uploads", "--type", "samples")
	var top topAnswer
	check(t, json.Unmarshal([]byte(stdout), &top))
	stdout, _ = u.run("latency", "--json", "--name", "steady")
	var latency struct{ Total struct{ Count int64 } }
	check(t, json.Unmarshal([]byte(stdout), &latency))
	got := fmt.Sprint(top.Total/stacksPerUpload, latency.Total.Count, u.countCrashes("fragile"), u.countCrashes("script"))
	want := fmt.Sprint(uploaded.Load(), " ", strings.TrimSpace(printed.String()), " ", panics.Load(), exits.Load())
	info, _ := u.run("info")
	t.Logf("in %v: %s uploads, requests, panics and exits; %d queries; at most %d of %d bytes\n%s", *soak, got, queries.Load(), peak, budget, info)
	if u.run("verify"); got != want || peak > budget {
		t.Errorf("the ledger has %s", want)
	}
	if *soak >= 5*time.Minute {
		wantFlat(t, "the server", ofServer)
		wantFlat(t, "the service", ofService)
	}
}

func totalFrom(url string) (int64, error) {
	response, err := http.Get(url)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var top topAnswer
	err = json.NewDecoder(response.Body).Decode(&top)
	return top.Total, err
}

func (u user) countCrashes(name string) (total int) {
	stdout, _ := u.run("crashes", "--json", "--name", name)
	var groups []struct{ Count int }
	check(u.T, json.Unmarshal([]byte(stdout), &groups))
	for _, g := range groups {
		total += g.Count
	}
	return total
}
