package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
)

const (
	otlpProfiles = 20 // of each kind
	otlpUploads  = 300
)

// benchOTLP uploads the same profiles as gzipped pprof and as gzipped OTLP, and compares the CPU
// time of the server.
func benchOTLP(e *env) error {
	if err := e.ensureCorpus(); err != nil {
		return err
	}
	for _, kind := range []string{"cpu", "heap"} {
		paths, _ := filepath.Glob(filepath.Join(e.corpus, "*."+kind+".pb.gz"))
		var asPprof, asOTLP []form
		for _, path := range paths[:min(len(paths), otlpProfiles)] {
			original, err := os.ReadFile(path)
			converted, convertErr := e.convertToOTLP(path)
			if err := errors.Join(err, convertErr); err != nil {
				return err
			}
			asPprof, asOTLP = append(asPprof, form{"application/octet-stream", original}), append(asOTLP, form{"application/x-protobuf", converted})
		}
		var ratios []float64
		var each time.Duration
		for range e.rounds {
			base, err := e.serverTime("/ingest?name=api&format=pprof", asPprof)
			took, otlpErr := e.serverTime("/v1development/profiles", asOTLP)
			if err := errors.Join(err, otlpErr); err != nil {
				return err
			}
			ratios, each = append(ratios, float64(took)/float64(base)), took/otlpUploads
		}
		slices.Sort(ratios)
		fmt.Printf("  %s profiles: %v of CPU each as OTLP, %.2fx as pprof (%.2f to %.2f)\n", kind, roughly(each), ratios[len(ratios)/2], ratios[0], ratios[len(ratios)-1])
	}
	return nil
}

func (e *env) convertToOTLP(path string) ([]byte, error) {
	dir := filepath.Join(e.scratch, "converted")
	defer os.RemoveAll(dir)
	_, err := e.profstore(dir, "import", path, "--name", "api", "--label", "service.instance.id=1")
	plain, exportErr := e.profstore(dir, "export", "--format", "otlp")
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	err = errors.Join(err, exportErr, errorOf(w.Write([]byte(plain))), w.Close())
	return out.Bytes(), err
}

// serverTime returns the CPU time of a server that takes the bodies in turn.
func (e *env) serverTime(path string, bodies []form) (time.Duration, error) {
	dir := filepath.Join(e.scratch, "served")
	defer os.RemoveAll(dir)
	s, err := e.startServer(dir, 1<<30)
	if err != nil {
		return 0, err
	}
	for i := 0; i < otlpUploads && err == nil; i++ {
		err = post(http.DefaultClient, s.URL+path, bodies[i%len(bodies)], new(atomic.Int64))
	}
	if err := errors.Join(err, s.Process.Signal(os.Interrupt), s.Wait()); err != nil {
		return 0, fmt.Errorf("%w\n%s", err, &s.log)
	}
	return s.ProcessState.UserTime() + s.ProcessState.SystemTime(), e.checkStored(dir, otlpUploads, false)
}
