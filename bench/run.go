package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

const (
	runFrequency = "99" // run's default
	// Turns are short, so that the machine's speed changes little between them.
	runTurn, runLong = 4 * time.Second, 10 * time.Second
)

func benchRunC(e *env) error {
	sorter := filepath.Join(e.scratch, "sorter")
	if _, err := output("gcc", "-O2", "-g", "-fomit-frame-pointer", "-o", sorter, testenv.NativeSource("sorter.c")); err != nil {
		return err
	}
	return e.compareWrappers(sorter, "-v", fmt.Sprint(runTurn.Seconds()))
}

func benchRunGo(e *env) error { return e.compareWrappers(child("format").Args...) }

// compareWrappers sets "profstore run" beside "perf record --call-graph dwarf", on a program that
// prints how long a unit of its work took.
func (e *env) compareWrappers(program ...string) error {
	fmt.Printf("  at %s samples a second, for %v; the time that the child takes for a unit of its work\n", runFrequency, runTurn)
	timed := func(name string, wrapper []string) contender {
		return contender{name, func() (time.Duration, error) {
			text, err := wrapped(wrapper, program...)
			if err != nil {
				return 0, err
			}
			return time.ParseDuration(strings.TrimSpace(text))
		}}
	}
	return e.compare(timed("alone", nil), timed("profstore run", e.underRun("turns")), timed("perf record", e.underPerf()))
}

// timeFormatting is a child. Its collections send signals, each of which passes through the tracer.
func timeFormatting([]string) error {
	unit, err := formatting()
	start, units := time.Now(), time.Duration(0)
	for ; err == nil && time.Since(start) < runTurn; units++ {
		err = unit()
	}
	fmt.Println(time.Since(start) / max(units, 1))
	return err
}

// benchRunSize compares what the two leave on disk, and reads the peak of run's own memory.
func benchRunSize(e *env) error {
	// The shell's parent is the recorder. Node leaves a log where it runs, and a map in /tmp.
	const script = `cd "$1"; node --perf-basic-prof "$2" "$3" & wait $! && rm /tmp/perf-$!.map && grep VmHWM /proc/$PPID/status`
	node := []string{"sh", "-c", script, "sh", e.scratch, testenv.NativeSource("spinner.js"), fmt.Sprint(runLong.Seconds())}
	peak, err := wrapped(e.underRun("node"), node...)
	if err != nil {
		return err
	}
	kib, err := strconv.ParseFloat(strings.Fields(peak)[1], 64)
	if err != nil {
		return err
	}
	if _, err := wrapped(e.underPerf(), node...); err != nil {
		return err
	}
	data, err := os.Stat(filepath.Join(e.scratch, "perf.data"))
	if err != nil {
		return err
	}
	stored := testenv.DiskBytes(filepath.Join(e.scratch, "node"))
	fmt.Printf("  %v of Node: the store takes %d KB, and perf.data %.0fx as much; run peaks at %.0f MB resident\n",
		runLong, stored/1000, float64(data.Size())/float64(stored), kib*1024/1e6)
	return nil
}

func (e *env) underRun(store string) []string {
	return []string{e.binary, "run", "--store", filepath.Join(e.scratch, store), "--frequency", runFrequency, "--"}
}

func (e *env) underPerf() []string {
	return []string{
		"perf", "record", "--no-buildid-cache", "--no-bpf-event", "--user-callchains", "-e", "cpu-clock:u",
		"-F", runFrequency, "--call-graph", "dwarf", "-o", filepath.Join(e.scratch, "perf.data"), "--",
	}
}

func wrapped(wrapper []string, command ...string) (string, error) {
	args := slices.Concat(wrapper, command)
	return output(args[0], args[1:]...)
}
