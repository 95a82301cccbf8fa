package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store/recorder"
)

// A service has a live heap. With none, the recorder's own would space out the collections, and seem
// to speed the work up.
const liveHeap = 64 << 20

// A workload returns one unit of its work.
var workloads = map[string]func() (func() error, error){"CPU-bound": hashing, "allocation-heavy": formatting}

func hashing() (func() error, error) { //nolint:unparam // it has the type of every workload
	data := make([]byte, 1<<20)
	return func() error {
		sum := sha256.Sum256(data)
		copy(data, sum[:])
		return nil
	}, nil
}

func formatting() (func() error, error) {
	sources, err := goSources()
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(filepath.Join(filepath.Dir(sources[0]), "server.go"))
	cache := make([]byte, liveHeap)
	return func() error {
		formatted, err := format.Source(source)
		copy(cache, formatted)
		return err
	}, err
}

type outcome struct {
	PeakLive int64 // the most heap that a collection found in use
}

// runWorkload is the child: "workload NAME DURATION STORE", with an empty STORE for no recorder.
func runWorkload(args []string) error {
	length, err := time.ParseDuration(args[1])
	if err != nil {
		return err
	}
	unit, err := workloads[args[0]]()
	if err != nil {
		return err
	}
	var rec *recorder.Recorder
	if args[2] != "" {
		if rec, err = recorder.Start(args[2], nil); err != nil {
			return err
		}
	}
	var out outcome
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for start := time.Now(); time.Since(start) < length && err == nil; {
		err = unit()
		metrics.Read(live)
		out.PeakLive = max(out.PeakLive, int64(live[0].Value.Uint64()))
	}
	return errors.Join(err, rec.Stop(), json.NewEncoder(os.Stdout).Encode(out))
}

// benchFootprint runs each workload with and without the recorder, for the memory and disk that it takes.
func benchFootprint(e *env) error {
	fmt.Printf("  the recorder's defaults, for %v a round\n", e.length)
	for _, name := range []string{"CPU-bound", "allocation-heavy"} {
		var heaps, disks []float64
		for round := range e.rounds {
			dir := filepath.Join(e.scratch, fmt.Sprint(name, round))
			var outcomes [2]outcome
			var errs [2]error
			var wg sync.WaitGroup
			for i := range 2 {
				wg.Go(func() { outcomes[i], errs[i] = e.inChild(name, []string{"", dir}[i]) })
			}
			if wg.Wait(); cmp.Or(errs[:]...) != nil {
				return cmp.Or(errs[:]...)
			}
			heaps = append(heaps, float64(outcomes[1].PeakLive-outcomes[0].PeakLive)/1e6)
			disks = append(disks, float64(testenv.DiskBytes(filepath.Join(dir, "chunks")))/1e6/e.length.Hours())
		}
		fmt.Printf("  %-17s %s MB more heap, %s MB of disk an hour\n", name, spread(heaps), spread(disks))
	}
	return nil
}

func (e *env) inChild(name, dir string) (out outcome, err error) {
	cmd := child("workload", name, e.length.String(), dir)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(text, &out)
	return out, err
}
