package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

const day = 24 * time.Hour

var historyStart = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// A history is what some services record, in a session a day each. They have 600 functions on 3,000
// call paths, and one function gets slower on a given day.
type history struct {
	services, days, slowerFrom int
	every, length              time.Duration // of the profiles
	samples                    int           // in each
	budget                     int64
}

var histories = map[string]history{
	"year":     {services: 1, days: 365, slowerFrom: 100, every: 20 * time.Minute, length: 10 * time.Second, samples: 1000, budget: 16 << 20},
	"month":    {services: 1, days: 30, slowerFrom: 20, every: time.Second, length: time.Second, samples: 20, budget: 1 << 30},
	"services": {services: 100, days: 30, slowerFrom: 20, every: 20 * time.Minute, length: 10 * time.Second, samples: 120, budget: 1 << 30},
}

const slowerFunction = "main.f110"

func (h history) write(dir string) error {
	r := rand.New(rand.NewPCG(1, 2))
	stacks, slower := []*store.Stack{store.NewStack(store.NewFrame("main.main"))}, []bool{false}
	for i := 1; i < 3000; i++ {
		caller, name := r.IntN(i), fmt.Sprint("main.f", 1+i%599)
		stacks, slower = append(stacks, &store.Stack{Frame: store.NewFrame(name), Caller: stacks[caller]}), append(slower, slower[caller] || name == slowerFunction)
	}
	const period = int64(10 * time.Millisecond)
	cpu, once, thrice := store.ValueType{Name: "cpu", Unit: "nanoseconds"}, []int64{period}, []int64{3 * period}
	p := &store.Profile{Kind: store.CPU, Duration: h.length, Types: []store.ValueType{cpu}, Period: period, PeriodType: cpu, Samples: make([]store.Sample, h.samples)}

	st, err := store.Open(dir, &store.Options{MaxBytes: h.budget})
	if err != nil {
		return err
	}
	for n := 0; n < h.days*h.services && err == nil; n++ {
		today, service := n/h.services, n%h.services
		var s *store.Session
		if s, err = st.StartSession(store.SessionOptions{Name: fmt.Sprint("api", service), Imported: true, Labels: map[string]string{"version": fmt.Sprint(today)}}); err != nil {
			break
		}
		for at := time.Duration(0); at < day && err == nil; at += h.every {
			for i := range p.Samples {
				path := r.IntN(len(stacks))
				if p.Samples[i] = (store.Sample{Stack: stacks[path], Values: once}); slower[path] && service == 0 && today >= h.slowerFrom {
					p.Samples[i].Values = thrice
				}
			}
			p.Time = historyStart.Add(time.Duration(today)*day + at)
			_, err = s.WriteProfile(p)
		}
		err = errors.Join(err, s.Close())
	}
	return errors.Join(err, st.Close())
}

func writeMarkers(dir string, count int) error {
	st, err := store.Open(dir, nil)
	if err != nil {
		return err
	}
	s, err := st.StartSession(store.SessionOptions{Name: "api", Imported: true})
	for i := 0; i < count && err == nil; i++ {
		err = s.WriteMarker(store.Marker{Name: "tick", Start: historyStart.Add(time.Duration(i) * 10 * time.Millisecond)})
	}
	return errors.Join(err, st.Close())
}

// writeStore is the child "write NAME DIR".
func writeStore(args []string) error {
	switch name, dir := args[0], args[1]; name {
	case "1M-markers":
		return writeMarkers(dir, 1e6)
	case "10M-markers":
		return writeMarkers(dir, 1e7)
	case "10M-halves":
		return writeRequests(dir, 5e6)
	case "samples":
		return synthesise(dir, manySessions, historyStart)
	default:
		return histories[name].write(dir)
	}
}

// storeNamed returns the folder of a store, which it writes unless an earlier run has kept it. A child
// does that, since this process's peak memory would count as that of every later command.
func (e *env) storeNamed(name string) (string, error) {
	dir := filepath.Join(e.keep, name)
	if _, err := os.Stat(dir); err != nil {
		if said, err := child("write", name, dir+".part").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, said)
		}
		if err := os.Rename(dir+".part", dir); err != nil {
			return "", err
		}
	}
	fmt.Printf("  the store %q takes %d MiB\n", name, testenv.DiskBytes(dir)>>20)
	return dir, nil
}

// A command is a contender that remembers its last answer, and the most memory that it took.
type command struct {
	name, binary string
	args         []string

	answer string
	peak   int64
}

func (c *command) run() error {
	cmd := exec.Command(c.binary, c.args...)
	out, err := cmd.Output()
	if err == nil {
		c.answer, c.peak = string(out), max(c.peak, peakMemory(cmd.ProcessState))
	}
	return err
}

func (e *env) compareCommands(commands ...*command) error {
	var contenders []contender
	var peaks []string
	for _, c := range commands {
		contenders = append(contenders, contender{"  " + c.name, once(c.run)})
	}
	if err := e.compare(contenders...); err != nil {
		return err
	}
	for _, c := range commands {
		peaks = append(peaks, fmt.Sprint(c.peak/1e6, " MB"))
	}
	fmt.Printf("    resident memory: %s\n", strings.Join(peaks, ", "))
	return nil
}

// againstRecords times a question with summaries, and with a command that reads every record instead.
// Where that leaves no room for judgement, their answers must be the same.
func (e *env) againstRecords(dir string, args ...string) error {
	fmt.Printf("  profstore %s\n", strings.Join(args, " "))
	args = append(args, "--store", dir)
	commands := []*command{{name: "with summaries", binary: e.binary, args: args}}
	if e.old != "" {
		commands = append(commands, &command{name: "the older command", binary: e.old, args: args})
	}
	if err := e.compareCommands(commands...); err != nil {
		return err
	}
	ours, theirs := commands[0].answer, commands[len(commands)-1].answer
	if args[0] == "series" { // whose steps may differ, though not its total
		ours, theirs = strings.Split(ours, ";")[0], strings.Split(theirs, ";")[0]
	}
	if judges := slices.Contains([]string{"diff", "changes"}, args[0]); judges && !strings.Contains(ours, slowerFunction+"\n") || !judges && ours != theirs {
		return fmt.Errorf("the answer is wrong:\n%s", ours)
	}
	return nil
}

// benchQuestion returns the benchmark of one question on one of the histories.
func benchQuestion(name, question string) func(*env) error {
	return func(e *env) error {
		dir, err := e.storeNamed(name)
		args := []string{question}
		if question == "diff" {
			moment := historyStart.Add(time.Duration(histories[name].slowerFrom) * day).Format(time.RFC3339)
			args = append(args, "--since", moment, "--base-until", moment, "--all", "--limit", "0")
		}
		if err != nil {
			return err
		}
		return e.againstRecords(dir, args...)
	}
}

func benchYear(e *env) error {
	dir, err := e.storeNamed("year")
	if err != nil {
		return err
	}
	commands := []*command{{name: "profstore version", binary: e.binary, args: []string{"version"}}}
	for _, question := range []string{"top", "series", "tree", "changes"} {
		commands = append(commands, &command{name: "profstore " + question, binary: e.binary, args: []string{question, "--store", dir}})
	}
	return e.compareCommands(commands...)
}

func benchLatest(e *env) error {
	var commands []*command
	for _, name := range []string{"1M-markers", "10M-markers"} {
		dir, err := e.storeNamed(name)
		if err != nil {
			return err
		}
		commands = append(commands, &command{name: name, binary: e.binary, args: []string{"markers", "-n", "10", "--store", dir}})
	}
	fmt.Println("  profstore markers -n 10")
	return e.compareCommands(commands...)
}
