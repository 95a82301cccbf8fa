package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/testenv"
)

const (
	ingestClients  = 200
	ingestServices = 10
	ingestBudget   = 16 << 20 // small enough to be spent, and then some
	distinctValues = 10_000
)

// A load is what the clients upload, each as fast as the server answers.
type load struct {
	title   string
	kinds   []string
	uploads int
	budget  int64
	name    func(client, upload int) string
}

// benchIngest uploads the corpus to profstore serve, as the Go SDK would. The CPU time is the
// server's own, from its start to its exit.
func benchIngest(e *env) error {
	if err := e.ensureCorpus(); err != nil {
		return err
	}
	fleet := func(client, _ int) string {
		return fmt.Sprintf("service%d{__session_id__=%016x,pod=pod-%d,env=prod,otel.scope.name=com.grafana.pyroscope/go,"+
			"otel.scope.version=v1.5.0,process.runtime.name=go,process.runtime.version=go1.26.0}", client%ingestServices, client, client)
	}
	for _, l := range []load{
		{"200 clients of 10 services, CPU profiles", []string{"cpu"}, 10 * e.rounds * ingestClients, ingestBudget, fleet},
		{"the same, CPU and heap profiles in turn", []string{"cpu", "heap"}, 4 * e.rounds * ingestClients, ingestBudget, fleet},
		{"10,000 values of a label", []string{"cpu"}, distinctValues, 1 << 30, func(_, n int) string { return fmt.Sprintf("api{request=%d}", n) }},
		{"10,000 services", []string{"cpu"}, distinctValues, 1 << 30, func(_, n int) string { return fmt.Sprint("service", n) }},
	} {
		fmt.Printf("  %s\n", l.title)
		if err := e.ingest(l); err != nil {
			return err
		}
	}
	return nil
}

func (e *env) ingest(l load) error {
	forms, parsing, err := e.readForms(l.kinds)
	if err != nil {
		return err
	}
	dir := filepath.Join(e.scratch, "served")
	defer os.RemoveAll(dir)
	s, err := e.startServer(dir, l.budget)
	if err != nil {
		return err
	}
	defer func() { _, _ = s.Process.Kill(), s.Wait() }() // both fail after a clean exit
	stopWatching := s.watch()
	start := time.Now()
	retried, err := s.upload(l, forms)
	took, most := time.Since(start), stopWatching()
	metrics, metricsErr := s.get("/metrics")
	status, _ := os.ReadFile(s.proc("status")) // only Linux has it
	start = time.Now()
	if err := errors.Join(err, metricsErr, s.Process.Signal(os.Interrupt), s.Wait()); err != nil {
		return fmt.Errorf("%w\n%s", err, &s.log)
	}
	cpu := (s.ProcessState.UserTime() + s.ProcessState.SystemTime()) / time.Duration(l.uploads)
	fmt.Printf("    %v of CPU for each of %d uploads, %.2gx what pprof takes to parse one; %.0f a second, and %d had to be sent again\n",
		roughly(cpu), l.uploads, float64(cpu)/float64(parsing), float64(l.uploads)/took.Seconds(), retried)
	fmt.Printf("    at most %d MB of heap, %d MB resident, %d open files and %d mappings; %d sessions; shut down in %v\n",
		figure(metrics, "go_memstats_heap_sys_bytes")/1e6, figure(status, "VmHWM:")*1024/1e6, most.files, most.mappings,
		figure(metrics, "profstore_sessions_started_total"), roughly(time.Since(start)))
	evicted := figure(metrics, "profstore_store_evicted_bytes_total")
	fmt.Printf("    at most %.1f MiB on disk of a budget of %d MiB, in %d chunks at the end; %.1f MiB evicted\n",
		float64(most.disk)/(1<<20), l.budget>>20, figure(metrics, "profstore_store_chunks"), float64(evicted)/(1<<20))
	if most.disk > l.budget {
		return errors.New("the store went over its budget")
	}
	return e.checkStored(dir, l.uploads, evicted > 0)
}

func (e *env) checkStored(dir string, uploads int, evicted bool) error {
	if _, err := e.profstore(dir, "verify"); err != nil || evicted {
		return err
	}
	var sessions []struct{ Profiles int }
	out, err := e.profstore(dir, "sessions", "--json")
	if err := errors.Join(err, json.Unmarshal([]byte(out), &sessions)); err != nil {
		return err
	}
	for _, s := range sessions {
		uploads -= s.Profiles
	}
	if uploads != 0 {
		return fmt.Errorf("the store lacks %d uploads", uploads)
	}
	return nil
}

// figure returns the number that follows a name at the start of a line, or 0.
func figure(text []byte, name string) (n int64) {
	if match := regexp.MustCompile(`(?m)^` + name + `\s+(\d+)`).FindSubmatch(text); match != nil {
		n, _ = strconv.ParseInt(string(match[1]), 10, 64)
	}
	return n
}

// A form is the body of an upload.
type form struct {
	contentType string
	body        []byte
}

// readForms returns the corpus's profiles of the kinds in turn, and the mean CPU time of parsing one.
func (e *env) readForms(kinds []string) (forms [][]form, parsing time.Duration, err error) {
	var count time.Duration
	for _, kind := range kinds {
		paths, _ := filepath.Glob(filepath.Join(e.corpus, "*."+kind+".pb.gz"))
		if len(paths) == 0 {
			return nil, 0, fmt.Errorf("%s has no %s profiles", e.corpus, kind)
		}
		var ofKind []form
		for _, path := range paths {
			data, err := os.ReadFile(path)
			before := testenv.CPUTime()
			if err := errors.Join(err, errorOf(profile.ParseData(data))); err != nil {
				return nil, 0, err
			}
			parsing, count = parsing+testenv.CPUTime()-before, count+1
			var body bytes.Buffer
			parts := multipart.NewWriter(&body)
			part, _ := parts.CreateFormFile("profile", "profile.pprof") // a buffer takes every write
			_, _ = errorOf(part.Write(data)), parts.Close()
			ofKind = append(ofKind, form{parts.FormDataContentType(), body.Bytes()})
		}
		forms = append(forms, ofKind)
	}
	return forms, parsing / count, nil
}

// A served is a running profstore serve.
type served struct {
	*exec.Cmd
	URL string
	dir string
	log bytes.Buffer
}

func (e *env) startServer(dir string, budget int64) (*served, error) {
	s := &served{dir: dir}
	s.Cmd = exec.Command(e.binary, "serve", "--json", "--listen", "127.0.0.1:0", "--store", dir, "--max-size", fmt.Sprint(budget))
	s.Stderr = &s.log
	out, err := s.StdoutPipe()
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		return nil, err
	}
	var said struct{ URL string }
	if json.NewDecoder(out).Decode(&said) != nil {
		return nil, fmt.Errorf("serve: %w: %s", s.Wait(), &s.log)
	}
	s.URL = said.URL
	return s, nil
}

func (s *served) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", s.Process.Pid, name) }

func (s *served) get(path string) ([]byte, error) {
	response, err := http.Get(s.URL + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// upload gives each client a connection of its own, and its own place in the corpus.
func (s *served) upload(l load, forms [][]form) (retried int64, _ error) {
	var retries atomic.Int64
	var clients sync.WaitGroup
	errs := make([]error, ingestClients)
	for c := range ingestClients {
		clients.Go(func() {
			client := &http.Client{Transport: &http.Transport{}}
			defer client.CloseIdleConnections()
			for i := 0; i < l.uploads/ingestClients && errs[c] == nil; i++ {
				ofKind := forms[i%len(forms)]
				target := s.URL + "/ingest?spyName=gospy&name=" + url.QueryEscape(l.name(c, i*ingestClients+c))
				errs[c] = post(client, target, ofKind[(c/ingestServices*7+i/len(forms))%len(ofKind)], &retries)
			}
		})
	}
	clients.Wait()
	return retries.Load(), errors.Join(errs...)
}

func post(client *http.Client, target string, f form, retries *atomic.Int64) error {
	for try := 0; ; try++ {
		response, err := client.Post(target, f.contentType, bytes.NewReader(f.body))
		if err != nil {
			return err
		}
		said, err := io.ReadAll(response.Body)
		if err = errors.Join(err, response.Body.Close()); err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		if response.Header.Get("Retry-After") == "" || try == 10 {
			return fmt.Errorf("%s: %s", response.Status, said)
		}
		retries.Add(1)
		time.Sleep(time.Second)
	}
}

// peaks are the most that a server was seen to hold.
type peaks struct {
	disk            int64
	files, mappings int
}

func (s *served) watch() (stop func() peaks) {
	result := make(chan peaks)
	go func() {
		for most := (peaks{}); ; {
			files, _ := os.ReadDir(s.proc("fd")) // only Linux has these
			mappings, _ := os.ReadFile(s.proc("maps"))
			most = peaks{max(most.disk, testenv.DiskBytes(s.dir)), max(most.files, len(files)), max(most.mappings, bytes.Count(mappings, []byte("\n")))}
			select {
			case result <- most:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return func() peaks { return <-result }
}
