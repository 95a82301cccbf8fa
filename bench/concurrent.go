package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/profstore/profstore/store"
)

const sharedAppends = 6_000_000

// benchConcurrent shares one amount of work among sessions of one name.
func benchConcurrent(e *env) error {
	fmt.Printf("  %d appends in all, to one store\n", sharedAppends)
	way := func(name string, writers int, write func(dir string, writers int) (time.Duration, error)) contender {
		return contender{name, func() (time.Duration, error) {
			dir, err := os.MkdirTemp(e.scratch, "shared")
			if err != nil {
				return 0, err
			}
			took, err := write(dir, writers)
			return took, errors.Join(err, os.RemoveAll(dir))
		}}
	}
	return e.compare(way("one session", 1, inGoroutines), way("two, in two goroutines", 2, inGoroutines), way("two, in two processes", 2, inProcesses))
}

func appendTo(s *store.Session, n int) (err error) {
	for ; n > 0 && err == nil; n-- {
		_, err = s.Append(entry)
	}
	return err
}

// together runs n jobs at once, and returns how long that took.
func together(n int, job func(i int) error) (time.Duration, error) {
	var wg sync.WaitGroup
	errs, start := make([]error, n), time.Now()
	for i := range n {
		wg.Go(func() { errs[i] = job(i) })
	}
	wg.Wait()
	return time.Since(start), errors.Join(errs...)
}

func inGoroutines(dir string, writers int) (time.Duration, error) {
	st, err := store.Open(dir, nil)
	if err != nil {
		return 0, err
	}
	sessions := make([]*store.Session, writers)
	for i := range sessions {
		if sessions[i], err = st.StartSession(store.SessionOptions{Name: "bench"}); err != nil {
			return 0, errors.Join(err, st.Close())
		}
	}
	took, err := together(writers, func(i int) error { return appendTo(sessions[i], sharedAppends/writers) })
	return took, errors.Join(err, st.Close())
}

// appendOnCue is the child: "append DIR COUNT". It prints a line when it is ready, starts on a line
// of input, prints another when it is done, and closes the store at the end of its input.
func appendOnCue(args []string) error {
	n, _ := strconv.Atoi(args[1])
	st, s, err := startSession(args[0])
	if err != nil {
		return err
	}
	cues := bufio.NewScanner(os.Stdin)
	fmt.Println()
	cues.Scan()
	err = appendTo(s, n)
	fmt.Println()
	cues.Scan()
	return errors.Join(err, st.Close())
}

func inProcesses(dir string, writers int) (took time.Duration, err error) {
	cues, answers := make([]io.WriteCloser, writers), make([]*bufio.Reader, writers)
	for i := range writers {
		cmd := child("append", dir, strconv.Itoa(sharedAppends/writers))
		cmd.Stderr = os.Stderr
		in, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, in.Close(), cmd.Wait()) }()
		cues[i], answers[i] = in, bufio.NewReader(out)
		if _, err := answers[i].ReadString('\n'); err != nil {
			return 0, err
		}
	}
	return together(writers, func(i int) error {
		fmt.Fprintln(cues[i])
		_, err := answers[i].ReadString('\n')
		return err
	})
}
