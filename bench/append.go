package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"
)

const entrySize = 32

func benchAppend(e *env) error {
	fmt.Printf("  one entry of %d bytes\n", entrySize)
	var contenders []contender
	for _, l := range logs {
		contenders = append(contenders, contender{l.name, func() (time.Duration, error) {
			return e.withLog(l, func(add func() error) (time.Duration, error) { return each(l.entries, add) })
		}})
	}
	if err := e.compare(contenders...); err != nil {
		return err
	}
	if err := e.appendLatency(); err != nil {
		return err
	}
	fmt.Printf("  %d entries and then kill -9, %d times\n", entriesBeforeKill, kills)
	for i, l := range logs {
		lossy := 0
		for range kills {
			kept, err := e.keptAfterKill(i)
			if err != nil {
				return fmt.Errorf("%s: %w", l.name, err)
			}
			if kept < entriesBeforeKill {
				lossy++
			}
		}
		fmt.Printf("  %-28s %10d kills lost entries\n", l.name, lossy)
	}
	return nil
}

// withLog measures something on a new log.
func (e *env) withLog(l logKind, measure func(add func() error) (time.Duration, error)) (time.Duration, error) {
	dir, err := os.MkdirTemp(e.scratch, "log")
	if err != nil {
		return 0, err
	}
	add, closeLog, err := l.open(dir)
	if err != nil {
		return 0, err
	}
	took, err := measure(add)
	return took, errors.Join(err, closeLog(), os.RemoveAll(dir))
}

// appendLatency times each of our appends, which includes one reading of the clock.
func (e *env) appendLatency() error {
	times := make([]time.Duration, logs[0].entries)
	_, err := e.withLog(logs[0], func(add func() error) (_ time.Duration, err error) {
		began, before := time.Now(), time.Duration(0)
		for i := 0; i < len(times) && err == nil; i++ {
			err = add()
			now := time.Since(began)
			times[i], before = now-before, now
		}
		return 0, err
	})
	slices.Sort(times)
	at := func(share float64) time.Duration { return roughly(times[int(share*float64(len(times)-1))]) }
	fmt.Printf("  one %s of %d: p50 %v, p99.9 %v, p99.999 %v, max %v\n", logs[0].name, len(times), at(0.5), at(0.999), at(0.99999), at(1))
	return err
}

const entriesBeforeKill, kills = 1000, 20

// appendAndDie is the child: "die LOG DIR".
func appendAndDie(args []string) error {
	i, _ := strconv.Atoi(args[0])
	add, _, err := logs[i].open(args[1])
	if err == nil {
		_, err = each(entriesBeforeKill, add)
	}
	if err != nil {
		return err
	}
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	return self.Kill()
}

func (e *env) keptAfterKill(i int) (int, error) {
	dir, err := os.MkdirTemp(e.scratch, "killed")
	if err != nil {
		return 0, err
	}
	said, err := child("die", strconv.Itoa(i), dir).CombinedOutput()
	if _, killed := errors.AsType[*exec.ExitError](err); !killed || len(said) > 0 {
		return 0, fmt.Errorf("the child was not killed: %s", said)
	}
	return logs[i].count(dir)
}
