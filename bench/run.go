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
	runTurn, runLong = time.Second, 10 * time.Second
)

// benchRun sets "profstore run" beside "perf record --call-graph dwarf". It needs gcc, perf and node.
func benchRun(e *env) error {
	sorter := filepath.Join(e.scratch, "sorter")
	if _, err := output("gcc", "-O2", "-g", "-fomit-frame-pointer", "-o", sorter, testenv.NativeSource("sorter.c")); err != nil {
		return err
	}
	fmt.Printf("  at %s samples a second; the time that the child takes for a unit of its work\n", runFrequency)
	for _, program := range []struct {
		name    string
		command []string
	}{
		{"C under qsort", []string{sorter, "-v", fmt.Sprint(runTurn.Seconds())}},
		{"Go, allocation-heavy", child("format").Args},
	} {
		fmt.Printf("  %s\n", program.name)
		timed := func(name string, wrapper []string) contender {
			return contender{name, func() (time.Duration, error) {
				text, err := wrapped(wrapper, program.command...)
				if err != nil {
					return 0, err
				}
				return time.ParseDuration(strings.TrimSpace(text))
			}}
		}
		if err := e.compare(timed("alone", nil), timed("profstore run", e.underRun("turns")), timed("perf record", e.underPerf())); err != nil {
			return err
		}
	}
	return nil
}

// timeFormatting is a child. Its collections send signals, each of which passes through the tracer.
func timeFormatting([]string) error {
	unit, err := formatting()
	if err != nil {
		return err
	}
	took, err := each(100, unit)
	fmt.Println(took)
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
