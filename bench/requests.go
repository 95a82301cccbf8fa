package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

const requestsPerSecond = 2000

type serviceCost struct {
	CPU     time.Duration
	PeakRSS int64
}

// itemService has requests that wait so long, and then send a list of 100 items.
func itemService(wait time.Duration) *http.ServeMux {
	type item struct {
		ID    int
		Name  string
		Price float64
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /item/{id}", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(wait)
		items := make([]item, 100)
		for i := range items {
			items[i] = item{i, r.PathValue("id"), float64(i) * 1.07}
		}
		_ = json.NewEncoder(w).Encode(items) // the client checks
	})
	return mux
}

// serveRequests is the child: "service STORE TRACE WAIT". It prints its URL, and once its input ends, its cost.
func serveRequests(args []string) error {
	wait, err := time.ParseDuration(args[2])
	if err != nil {
		return err
	}
	rec, err := recorder.Start(args[0], &recorder.Options{Name: "api", Trace: args[1] == "true"})
	if err != nil {
		return err
	}
	fmt.Println(httptest.NewServer(recorder.Middleware(itemService(wait))).URL)
	began := testenv.CPUTime()
	_, _ = io.Copy(io.Discard, os.Stdin)
	cost := serviceCost{CPU: testenv.CPUTime() - began}
	status, _ := os.ReadFile("/proc/self/status") // only Linux has it
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peak != nil {
		kib, _ := strconv.ParseInt(string(peak[1]), 10, 64)
		cost.PeakRSS = kib << 10
	}
	return errors.Join(rec.Stop(), json.NewEncoder(os.Stdout).Encode(cost))
}

// loadService sends requests at a steady rate, however long they take.
func loadService(dir string, trace bool, wait, length time.Duration) (cost serviceCost, err error) {
	cmd := child("service", dir, fmt.Sprint(trace), wait.String())
	cmd.Stderr = os.Stderr
	stop, _ := cmd.StdinPipe() // Start reports a failure
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return cost, err
	}
	lines := bufio.NewScanner(out)
	lines.Scan()
	url, client := lines.Text(), &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2000, MaxConnsPerHost: 2000}}
	defer client.CloseIdleConnections()
	var requests sync.WaitGroup
	var failure sync.Once
	for i, began := 0, time.Now(); i < int(length.Seconds()*requestsPerSecond); i++ {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / requestsPerSecond)))
		requests.Go(func() {
			response, failed := client.Get(fmt.Sprint(url, "/item/", i%1000))
			if failed == nil {
				failed = errors.Join(errorOf(io.Copy(io.Discard, response.Body)), response.Body.Close())
			}
			if failed != nil {
				failure.Do(func() { err = failed })
			}
		})
	}
	requests.Wait()
	err = errors.Join(err, stop.Close())
	lines.Scan()
	return cost, errors.Join(err, json.Unmarshal(lines.Bytes(), &cost), cmd.Wait())
}

// benchTrace runs a service with and without Options.Trace, at the same time and under the same load.
func benchTrace(e *env) error {
	fmt.Printf("  %d requests a second, for %v a round; Trace against the recorder without it\n", requestsPerSecond, e.length)
	for _, wait := range []time.Duration{0, 300 * time.Millisecond} {
		var ofService, ofCore, memory, disk, perRequest, requestCPU []float64
		for round := range e.rounds {
			var costs [2]serviceCost
			var errs [2]error
			var wg sync.WaitGroup
			dir := func(i int) string { return filepath.Join(e.scratch, fmt.Sprint("trace", wait, round, i)) }
			for turn := range 2 {
				i := (turn + round) % 2
				wg.Go(func() { costs[i], errs[i] = loadService(dir(i), i == 1, wait, e.length) })
			}
			wg.Wait()
			plain, err := recordBytes(dir(0))
			traced, tracedErr := recordBytes(dir(1))
			if err := cmp.Or(errs[0], errs[1], err, tracedErr); err != nil {
				return err
			}
			more, requests := float64(costs[1].CPU-costs[0].CPU), e.length.Seconds()*requestsPerSecond
			ofService, ofCore = append(ofService, 100*more/float64(costs[0].CPU)), append(ofCore, 100*more/float64(e.length))
			memory, disk = append(memory, float64(costs[1].PeakRSS-costs[0].PeakRSS)/1e6), append(disk, traced["trace"]/requests)
			perRequest, requestCPU = append(perRequest, plain["marker"]/requests), append(requestCPU, float64(costs[0].CPU)/requests/1e3)
		}
		fmt.Printf("  each waits %v, takes %s µs of CPU and %s bytes of markers\n", wait, spread(requestCPU), spread(perRequest))
		fmt.Printf("    Trace adds %s %% to the service's CPU time, which is %s %% of a core, %s MB of memory, and %s bytes a request\n",
			spread(ofService), spread(ofCore), spread(memory), spread(disk))
	}
	return nil
}

func spread(v []float64) string {
	return fmt.Sprintf("%.1f [%.1f to %.1f]", median(v), slices.Min(v), slices.Max(v))
}

// recordBytes returns the disk that each kind of record takes, with its length and checksum.
func recordBytes(dir string) (map[string]float64, error) {
	st, err := store.Open(dir, &store.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer st.Close()
	sizes := map[string]float64{}
	for r, err := range st.Records(context.Background(), store.Query{}) {
		if err != nil {
			return nil, err
		}
		sizes[r.Kind] += float64(len(r.Entry) + 5)
	}
	return sizes, nil
}

// benchSlow times slow and explain on a store with 10 million markers, and then a traced run in which
// every request is slow.
func benchSlow(e *env) error {
	dir := filepath.Join(e.scratch, "slow")
	if err := cmp.Or(writeRequests(dir, 5_000_000), errorOf(loadService(dir, true, 300*time.Millisecond, 4*time.Second))); err != nil {
		return err
	}
	var traced []struct {
		ID        string
		Explained bool
	}
	text, err := e.profstore(dir, "slow", "--session", "last", "--json")
	if err := cmp.Or(err, json.Unmarshal([]byte(text), &traced)); err != nil || len(traced) == 0 || !traced[0].Explained {
		return cmp.Or(err, errors.New("the slowest request has no trace"))
	}
	command := func(name string, args ...string) contender {
		return contender{name, func() (time.Duration, error) {
			began := time.Now()
			_, err := e.profstore(dir, args...)
			return time.Since(began), err
		}}
	}
	fmt.Println("  5 million requests, which are 10 million markers")
	return e.compare(
		command("version", "version"), command("slow", "slow"), command("slow --route", "slow", "--route", "GET /route3"),
		command("slow --status 500", "slow", "--status", "500"), command("explain", "explain", traced[0].ID),
	)
}

// writeRequests writes both halves of each, as Middleware does. Ten routes take about 1 to 10 ms with
// a long tail, one request in a thousand fails, and a few never end.
func writeRequests(dir string, count int) error {
	st, s, err := startSession(dir)
	if err != nil {
		return err
	}
	t := markers.MustRegister(markers.Schema{Name: "HTTP", Fields: []markers.Field{{Key: "method"}, {Key: "path"}, {Key: "status"}, {Key: "bytes"}}})
	random, began := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-time.Duration(count)*time.Second/requestsPerSecond-time.Minute)
	for i := 0; i < count && err == nil; i++ {
		route, status := random.IntN(10), http.StatusOK
		if random.IntN(1000) == 0 {
			status = http.StatusInternalServerError
		}
		m := store.Marker{
			Type: t, Name: "GET /route" + strconv.Itoa(route), Phase: markers.Start, Start: began.Add(time.Duration(i) * time.Second / requestsPerSecond),
			Attrs: []markers.Attr{markers.String("method", "GET"), markers.String("path", "/item/"+strconv.Itoa(i%1000))},
		}
		if err = s.WriteMarker(m); i%1_000_000 != 999_999 && err == nil {
			m.Phase, m.End = markers.End, m.Start.Add(time.Duration(float64(route+1)*1e6*math.Exp(random.NormFloat64())))
			m.Attrs = append(m.Attrs, markers.Int("status", status), markers.Int("bytes", 1000))
			err = s.WriteMarker(m)
		}
	}
	return errors.Join(err, st.Close())
}
