package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"
)

const (
	recordedProfiles = 40
	recordedLength   = time.Second
)

// ensureCorpus records one if none was given: this process formatting the source of
// net/http, which makes deep and varied stacks.
func (e *env) ensureCorpus() error {
	if e.corpus != "" {
		return nil
	}
	sources, err := goSources()
	if err != nil {
		return err
	}
	fmt.Printf("  recording %d CPU and heap profiles\n", recordedProfiles)
	e.corpus = filepath.Join(e.scratch, "corpus")
	err = os.Mkdir(e.corpus, 0o700)
	for n, next := 0, 0; n < recordedProfiles && err == nil; n++ {
		var cpu, heap bytes.Buffer
		err = pprof.StartCPUProfile(&cpu)
		for start := time.Now(); time.Since(start) < recordedLength && err == nil; next++ {
			err = reformat(sources[next%len(sources)])
		}
		pprof.StopCPUProfile()
		runtime.GC()
		name := filepath.Join(e.corpus, fmt.Sprintf("%03d", n))
		err = errors.Join(err, pprof.WriteHeapProfile(&heap),
			os.WriteFile(name+".cpu.pb.gz", cpu.Bytes(), 0o600), os.WriteFile(name+".heap.pb.gz", heap.Bytes(), 0o600))
	}
	return err
}

func reformat(path string) error {
	source, err := os.ReadFile(path)
	if err == nil {
		_, err = format.Source(source)
	}
	return err
}

// goSources lists the source files of net/http.
func goSources() ([]string, error) {
	root, err := output("go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	sources, _ := filepath.Glob(filepath.Join(strings.TrimSpace(root), "src", "net", "http", "*.go"))
	if len(sources) == 0 {
		return nil, errors.New("found no Go source to work on")
	}
	return sources, nil
}
