// Command bench measures profstore beside its peers. The contenders take turns in one
// run, and each result is a ratio, so that a noisy machine affects them alike.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// env is what the benchmarks share.
type env struct {
	scratch string
	binary  string // the profstore command
	firefox string
	old     string // a command that has no summaries, or empty
	keep    string // where the long histories are
	rounds  int
	length  time.Duration // of a round with the recorder
	corpus  string        // a folder of pprof files, or empty until one is recorded
}

var benchmarks = []struct {
	name string
	run  func(*env) error
}{
	{"append", benchAppend},
	{"events", benchEvents},
	{"concurrent", benchConcurrent},
	{"device", benchDevice},
	{"disk", benchDisk},
	{"import", benchImport},
	{"top", benchTop},
	{"scale", benchScale},
	{"year", benchYear},
	{"month-top", benchQuestion("month", "top")},
	{"month-series", benchQuestion("month", "series")},
	{"month-diff", benchQuestion("month", "diff")},
	{"month-changes", benchQuestion("month", "changes")},
	{"services-top", benchQuestion("services", "top")},
	{"services-series", benchQuestion("services", "series")},
	{"services-diff", benchQuestion("services", "diff")},
	{"services-changes", benchQuestion("services", "changes")},
	{"samples-top", benchQuestion("samples", "top")},
	{"latest", benchLatest},
	{"growth", benchGrowth},
	{"recorder-cpu", benchRecorder("CPU-bound")},
	{"recorder-alloc", benchRecorder("allocation-heavy")},
	{"recorder-server", benchRecorder(saturatedServer)},
	{"footprint", benchFootprint},
	{"trace", benchTrace},
	{"slow", benchSlow},
	{"crashes", benchCrashes},
	{"start", benchStart},
	{"run-c", benchRunC},
	{"run-go", benchRunGo},
	{"run-size", benchRunSize},
	{"ingest", benchIngest},
	{"page", benchPage},
	{"otlp", benchOTLP},
	{"sql", benchSQL},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && children[os.Args[1]] != nil {
		if err := children[os.Args[1]](os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	var e env
	flag.DurationVar(&e.length, "length", time.Minute, "how long each round with the recorder runs")
	flag.IntVar(&e.rounds, "rounds", 7, "how many turns each contender gets")
	flag.StringVar(&e.corpus, "corpus", "", "a `folder` of *.cpu.pb.gz and *.heap.pb.gz files (default: record one)")
	flag.StringVar(&e.firefox, "firefox", "", "a gzipped Firefox recording, whose `file` is set beside its store")
	flag.StringVar(&e.old, "old", "", "a profstore `command` from before summaries, to set beside this one on long histories")
	flag.StringVar(&e.keep, "keep", "", "a `folder` in which to keep those histories for the next run")
	parent := flag.String("dir", "", "a `folder` on the disk to measure (default: the temporary one)")
	only := flag.String("only", "", "the benchmarks to run, with commas (default: all)")
	flag.Parse()
	if err := run(&e, *parent, *only); err != nil {
		log.Fatal(err)
	}
}

func run(e *env, parent, only string) (err error) {
	if e.scratch, err = os.MkdirTemp(parent, "profstore-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(e.scratch)
	e.keep = cmp.Or(e.keep, e.scratch)
	_ = os.Setenv("CGO_ENABLED", "0") // as a release is built
	e.binary = filepath.Join(e.scratch, "profstore.exe")
	if _, err := output("go", "build", "-o", e.binary, "github.com/profstore/profstore/cmd/profstore"); err != nil {
		return err
	}
	fmt.Printf("%s %s/%s, %d CPUs, %d rounds; figures are medians, with the range in brackets\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), e.rounds)
	for _, b := range benchmarks {
		if group, _, _ := strings.Cut(b.name, "-"); only == "" || slices.ContainsFunc(strings.Split(only, ","), func(name string) bool { return name == b.name || name == group }) {
			fmt.Printf("\n%s\n", b.name)
			if err := b.run(e); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
		}
	}
	return nil
}
