package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store/recorder"
)

const saturatedServer = "saturated server"

// Work is timed in turns, with the recorder and without, in one process. So both see the same machine
// and the same heap. A turn is just long enough for one of the recorder's CPU profiles.
const turnLength = 1020 * time.Millisecond

// A turn is what some work cost.
type turn struct {
	Recorded bool
	CPU      time.Duration // of the whole process, so with all of the recorder's goroutines
	Units    int64
	// Stop is the CPU time of the profiles that are otherwise taken each 30 s or each minute, and of
	// indexing and summarising what the turn wrote.
	Stop time.Duration
}

// takeTurns is the child: "turns NAME DURATION STORE". It prints the URL to load, if any, and then each turn.
func takeTurns(args []string) error {
	length, err := time.ParseDuration(args[1])
	if err != nil {
		return err
	}
	var recorded atomic.Bool
	var units atomic.Int64
	work, err := prepareWork(args[0], &recorded, &units)
	for i := 0; i < int(length/turnLength) && err == nil; i++ {
		t := turn{Recorded: i%4 == 1 || i%4 == 2} // neither is always first
		var rec *recorder.Recorder
		if recorded.Store(t.Recorded); t.Recorded {
			if rec, err = recorder.Start(args[2], nil); err != nil {
				return err
			}
		}
		runtime.GC()
		t.CPU, t.Units = testenv.CPUTime(), units.Load()
		err = work()
		ended := testenv.CPUTime()
		t.CPU, t.Units = ended-t.CPU, units.Load()-t.Units
		before := units.Load()
		err = errors.Join(err, rec.Stop())
		t.Stop = testenv.CPUTime() - ended - time.Duration(units.Load()-before)*t.CPU/time.Duration(max(t.Units, 1))
		err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(t))
	}
	return err
}

// prepareWork returns a turn of the work, which counts its units.
func prepareWork(name string, recorded *atomic.Bool, units *atomic.Int64) (func() error, error) {
	if name != saturatedServer {
		fmt.Println()
		unit, err := workloads[name]()
		return func() (err error) {
			for began := time.Now(); time.Since(began) < turnLength && err == nil; units.Add(1) {
				err = unit()
			}
			return err
		}, err
	}
	plain := itemService(0)
	wrapped, cache := recorder.Middleware(plain), make([]byte, liveHeap)
	fmt.Println(httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if units.Add(1); recorded.Load() {
			wrapped.ServeHTTP(w, r)
		} else {
			plain.ServeHTTP(w, r)
		}
	})).URL)
	return func() error {
		time.Sleep(turnLength)
		runtime.KeepAlive(cache)
		return nil
	}, nil
}

// saturate keeps 32 requests in flight until the server is gone.
func saturate(url string, clients *sync.WaitGroup) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}}
	for range 32 {
		clients.Go(func() {
			for i := 0; ; i++ {
				response, err := client.Get(fmt.Sprint(url, "/item/", i%1000))
				if err != nil || errors.Join(errorOf(io.Copy(io.Discard, response.Body)), response.Body.Close()) != nil {
					return
				}
			}
		})
	}
}

func (e *env) turnsOf(name string) (turns []turn, err error) {
	cmd := child("turns", name, e.length.String(), filepath.Join(e.scratch, name))
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr
	out, _ := cmd.StdoutPipe() // Start reports a failure
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	lines := bufio.NewScanner(out)
	if lines.Scan(); lines.Text() != "" {
		saturate(lines.Text(), &clients)
	}
	for lines.Scan() {
		turns = append(turns, turn{})
		err = cmp.Or(err, json.Unmarshal(lines.Bytes(), &turns[len(turns)-1]))
	}
	return turns, errors.Join(err, cmd.Wait())
}

// benchRecorder measures how much CPU time the recorder's defaults add to a unit of work.
func benchRecorder(name string) func(*env) error {
	return func(e *env) error {
		turns, err := e.turnsOf(name)
		if err != nil || len(turns) < 16 {
			return cmp.Or(err, errors.New("it needs a -length of 20s or more"))
		}
		var slowdowns, units, stops []float64
		for i := 2; i+1 < len(turns); i += 2 { // the first pair warms up
			plain, recorded := turns[i], turns[i+1]
			if plain.Recorded {
				plain, recorded = recorded, plain
			}
			unit := float64(plain.CPU) / float64(plain.Units)
			slowdowns = append(slowdowns, 100*(float64(recorded.CPU)/float64(recorded.Units)/unit-1))
			units, stops = append(units, unit), append(stops, float64(recorded.Stop))
		}
		slices.Sort(slowdowns)
		// The median lies between these two of the pairs, with a confidence of 95%.
		outer := max(int((float64(len(slowdowns))-1.96*math.Sqrt(float64(len(slowdowns))))/2)-1, 0)
		fmt.Printf("  %s, with one thread: a unit of %v takes %.2f %% more CPU time [95 %% sure: %.2f to %.2f], in %d pairs of turns\n",
			name, roughly(time.Duration(median(units))), median(slowdowns), slowdowns[outer], slowdowns[len(slowdowns)-1-outer], len(slowdowns))
		fmt.Printf("  Stop then takes %.2f %% of a turn, for the profiles of each 30 s and for indexing and summarising the turn\n", 100*median(stops)/float64(turnLength))
		return nil
	}
}
