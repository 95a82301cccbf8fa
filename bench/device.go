package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store"
)

// Four sync intervals.
const deviceTime = 20 * time.Second

var writeBytes = regexp.MustCompile(`\nwrite_bytes: (\d+)`)

// dirtied returns the bytes that this process has handed to the block layer. Linux counts a page each
// time that it is dirtied anew; the file system's journal is not in it.
func dirtied() (int64, error) {
	counts, err := os.ReadFile("/proc/self/io")
	match := writeBytes.FindSubmatch(counts)
	if match == nil {
		return 0, fmt.Errorf("needs Linux's /proc/self/io: %w", err)
	}
	return strconv.ParseInt(string(match[1]), 10, 64)
}

func benchDevice(e *env) error {
	fmt.Printf("  markers for %v, with the default sync interval\n", deviceTime)
	for _, rate := range []int{0, 1, 1000, 1_000_000} {
		dir := filepath.Join(e.scratch, "device")
		st, s, err := startSession(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(writeAtRate(st, s, rate), st.Close(), os.RemoveAll(dir)); err != nil {
			return err
		}
	}
	return nil
}

func writeAtRate(st *store.Store, s *store.Session, rate int) error {
	first := errors.Join(mark(s), st.Sync()) // the type's definition is not counted
	before, err := dirtied()
	if err := errors.Join(first, err); err != nil {
		return err
	}
	written := 0
	for start := time.Now(); time.Since(start) < deviceTime && err == nil; time.Sleep(time.Millisecond) {
		for due := int(time.Since(start).Seconds() * float64(rate)); written < due && err == nil; written++ {
			err = mark(s)
		}
	}
	err = errors.Join(err, st.Sync())
	after, _ := dirtied()
	var stored int64
	for r, readErr := range st.Records(context.Background(), store.Query{}) {
		if err = errors.Join(err, readErr); r.Kind == "marker" {
			stored += int64(mmapring.BlockSize(len(r.Entry)))
		}
	}
	if fmt.Printf("  %9d a second: %11d bytes written", rate, after-before); rate > 0 {
		fmt.Printf(" for %d stored, or %.3g for each", stored, float64(after-before)/float64(stored))
	}
	fmt.Println()
	return err
}
