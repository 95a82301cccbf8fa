package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

const crashCount = 2000

var waysToCrash = []func(n int){
	func(n int) { panic(fmt.Sprint("no order ", n)) },
	func(n int) { fmt.Println(make([]int, 3)[n+3]) },
	func(n int) { fmt.Println(n / (n - n%crashCount)) },
	func(n int) { fmt.Println(strings.Repeat("-", -1-n)) },
	func(int) { fmt.Println(*(*int)(nil)) },
}

// recordAndCrash is a child.
func recordAndCrash(args []string) error {
	n, _ := strconv.Atoi(args[1])
	_, err := recorder.Start(args[0], &recorder.Options{
		Name: "api", Labels: map[string]string{"version": fmt.Sprint(n / 700)}, Store: store.Options{MaxBytes: 8 << 20},
	})
	if err == nil {
		recorder.Mark(nil, "starting")
		waysToCrash[n%len(waysToCrash)](n)
	}
	return err
}

// benchCrashes asks for the causes of a crash loop that has outgrown its store.
func benchCrashes(e *env) error {
	dir := filepath.Join(e.scratch, "crashes")
	for n := range crashCount {
		_ = child("crash", dir, strconv.Itoa(n)).Run() // the count below shows whether it crashed
	}
	text, err := e.profstore(dir, "crashes", "--json")
	if err != nil {
		return err
	}
	var groups []struct {
		Signature string
		Count     int
	}
	if err := json.Unmarshal([]byte(text), &groups); err != nil {
		return err
	}
	counted, kept := 0, 0
	for _, g := range groups {
		if report, _ := e.profstore(dir, "postmortem", g.Signature, "--first", "--report"); strings.HasPrefix(report, "panic: ") {
			kept++
		}
		counted += g.Count
	}
	fmt.Printf("  %d crashes in 8 MiB: %d are counted, in %d groups, of which %d have the report of their first\n", crashCount, counted, len(groups), kept)
	command := func(name string) contender {
		return contender{name, func() (time.Duration, error) {
			return each(10, func() error { return errorOf(e.profstore(dir, name)) })
		}}
	}
	return e.compare(command("version"), command("crashes"))
}
