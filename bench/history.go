package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/testenv"
)

// importInto makes a store of files, with one command for each batch, and returns its folder.
func (e *env) importInto(batches ...[]string) (string, error) {
	dir, err := os.MkdirTemp(e.scratch, "store")
	for _, files := range batches {
		if err == nil {
			_, err = e.profstore(dir, append([]string{"import"}, files...)...)
		}
	}
	return dir, err
}

func benchDisk(e *env) error {
	all, cpu, err := e.corpusFiles()
	if err != nil {
		return err
	}
	type job struct {
		name    string
		batches [][]string
	}
	jobs := []job{
		{"all files", [][]string{all}}, {"the CPU files", [][]string{cpu}},
		{"all, one command each", slices.Collect(slices.Chunk(all, 1))}, {"CPU, one command each", slices.Collect(slices.Chunk(cpu, 1))},
	}
	if e.firefox != "" {
		jobs = append(jobs, job{"a Firefox recording", [][]string{{e.firefox}}})
	}
	fmt.Println("  du of the whole store, against the size of the files")
	for _, j := range jobs {
		dir, err := e.importInto(j.batches...)
		if err != nil {
			return err
		}
		files, stored := fileBytes(slices.Concat(j.batches...)), testenv.DiskBytes(dir)
		fmt.Printf("  %-28s %10d bytes for %d: %.3gx smaller\n", j.name, stored, files, float64(files)/float64(stored))
	}
	return nil
}

func benchImport(e *env) error {
	all, _, err := e.corpusFiles()
	if err != nil {
		return err
	}
	fmt.Printf("  %d files; parsing is in this process, and import is the whole command\n", len(all))
	parse := once(func() error {
		for _, path := range all {
			data, err := os.ReadFile(path)
			if err == nil {
				_, err = profile.Parse(bytes.NewReader(data))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return e.compare(contender{"profile.Parse", parse}, contender{"profstore import", once(func() error {
		_, err := e.importInto(all)
		return err
	})})
}

// benchTop compares whole processes, on the CPU files and on ten copies of them.
func benchTop(e *env) error {
	all, cpu, err := e.corpusFiles()
	if err != nil {
		return err
	}
	// The tool's own binary is run, so that the go command's time is not charged to it.
	pprof, err := output("go", "tool", "-n", "pprof")
	if err != nil {
		return err
	}
	for _, copies := range []int{1, 10} {
		dir, err := e.importInto(slices.Repeat([][]string{all}, copies)...)
		if err != nil {
			return err
		}
		ours := func(args ...string) (string, error) { return e.profstore(dir, append(args, "top")...) }
		theirs := func() (string, error) {
			return output(strings.TrimSpace(pprof), append([]string{"-top", "-symbolize=none", "-unit=ns"}, slices.Repeat(cpu, copies)...)...)
		}
		ourAnswer, err := ours("--json")
		theirAnswer, theirErr := theirs()
		if err := cmp.Or(err, theirErr, checkAgreement(ourAnswer, theirAnswer)); err != nil {
			return err
		}
		fmt.Printf("  %d CPU profiles, stored beside the heap profiles; the total and the first function agree\n", copies*len(cpu))
		err = e.compare(
			contender{"profstore top", once(func() error { return errorOf(ours()) })},
			contender{"go tool pprof -top", once(func() error { return errorOf(theirs()) })})
		if err != nil {
			return err
		}
	}
	return nil
}

var pprofTop = regexp.MustCompile(`(?s)of (\d+)ns total.*?cum%\n *(\d+)ns`)

func checkAgreement(ours, theirs string) error {
	var top struct {
		Total     int64
		Functions []struct{ Self int64 }
	}
	err := json.Unmarshal([]byte(ours), &top)
	want := pprofTop.FindStringSubmatch(theirs)
	if want == nil || len(top.Functions) == 0 ||
		want[1] != strconv.FormatInt(top.Total, 10) || want[2] != strconv.FormatInt(top.Functions[0].Self, 10) {
		return errors.Join(err, fmt.Errorf("the answers differ: profstore has %v, and pprof\n%.400s", top, theirs))
	}
	return nil
}

func once(run func() error) func() (time.Duration, error) {
	return func() (time.Duration, error) { return each(1, run) }
}

func fileBytes(paths []string) (total int64) {
	for _, path := range paths {
		if stat, err := os.Stat(path); err == nil {
			total += stat.Size()
		}
	}
	return total
}

func (e *env) corpusFiles() (all, cpu []string, err error) {
	if err := e.ensureCorpus(); err != nil {
		return nil, nil, err
	}
	all, _ = filepath.Glob(filepath.Join(e.corpus, "*.pb.gz"))
	if cpu, _ = filepath.Glob(filepath.Join(e.corpus, "*.cpu.pb.gz")); len(cpu) == 0 {
		err = fmt.Errorf("%s holds no *.cpu.pb.gz files", e.corpus)
	}
	return all, cpu, err
}
