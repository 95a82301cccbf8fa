package faults

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/probe"
	"github.com/profstore/profstore/store"
)

const jobVariable = "FAULTS_TEST_JOB"

// midAppend is a point inside the copy into a mapped page. That path has no probe, so a child
// gets there by appending data of which only the start can be read.
const midAppend probe.Point = "mid-append"

// A job is what the test binary does as a child process.
type job struct {
	Dir, Name string
	Seed      uint64
	Sessions  int // of random length, one after another
	For       time.Duration
	Reads     bool // it runs queries for that long, rather than writing
	Imports   bool // it writes what summaries are checked by
	Quiet     bool // it acknowledges nothing
	NeverTend bool // it syncs only when it says so

	// It sends itself the Signal some Delay after it has passed the Point Skip times and comes to it again.
	Point  probe.Point
	Skip   int64
	Delay  time.Duration
	Signal syscall.Signal

	passed atomic.Int64
}

func TestMain(m *testing.M) {
	text := os.Getenv(jobVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	var j job
	err := json.Unmarshal([]byte(text), &j)
	if err == nil {
		probe.Watch(&j)
		err = j.run()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (j *job) Syncing(*os.File, int64) {}

func (j *job) Reached(p probe.Point) {
	if p != j.Point || j.passed.Add(1) != j.Skip+1 {
		return
	}
	if j.Delay > 0 {
		time.AfterFunc(j.Delay, j.signal)
	} else {
		j.signal()
	}
}

// signal aims at the calling thread, which therefore takes no further step.
func (j *job) signal() { _ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), j.Signal) }

func (j *job) ack(a ack) error {
	if j.Quiet {
		return nil
	}
	return errorOf(fmt.Println(a.verb, uint64(a.session), uint64(a.index)))
}

func (j *job) run() error {
	opts := &store.Options{ReadOnly: j.Reads, SyncInterval: 20 * time.Millisecond}
	if j.NeverTend {
		opts.SyncInterval = time.Hour
	}
	r, end := rand.New(rand.NewPCG(j.Seed, 0)), time.Now().Add(j.For)
	for n := 0; n < j.Sessions || time.Now().Before(end); n++ {
		st, err := store.Open(j.Dir, opts)
		if err != nil {
			return err
		}
		switch {
		case j.Reads:
			err = readUnbroken(st)
		case j.Imports:
			err = importSession(st, j.Name, r, j.ack)
		default:
			err = j.writeSession(st, r)
		}
		if err := errors.Join(err, st.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) writeSession(st *store.Store, r *rand.Rand) error {
	s, err := startScribe(st, j.Name, j.ack)
	for bursts := 1 + r.IntN(3); err == nil && bursts > 0; bursts-- {
		if err = s.write(1 + r.IntN(40)); j.Point == midAppend && r.IntN(3) == 0 {
			return j.dieAppending(s)
		}
		if err == nil && r.IntN(2) == 0 {
			err = s.after(s.Sync())
		}
	}
	if err != nil {
		return err
	}
	return s.after(s.Close())
}

func (j *job) dieAppending(s *scribe) error {
	page := os.Getpagesize()
	mem, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return err
	}
	if err := syscall.Mprotect(mem[page:], syscall.PROT_NONE); err != nil {
		return err
	}
	debug.SetPanicOnFault(true)
	defer j.signal()
	return errorOf(s.Append(mem[page-300 : page+300]))
}

// readUnbroken is readWhole beside writers, which also checks that the indices of a session rise.
func readUnbroken(st *store.Store) error {
	r, err := readWhole(st)
	for k, at := range r.records {
		if next := r.records[key{k.session, k.seq + 1}]; next != 0 && next <= at {
			return fmt.Errorf("%v is at %v, and the next at %v", k, at, next)
		}
	}
	return err
}

type child struct {
	*exec.Cmd
	acks   *bufio.Reader
	stderr bytes.Buffer
}

func startChild(t failer, j *job) *child {
	t.Helper()
	c := newChild(t, j)
	check(t, c.Start())
	return c
}

func newChild(t failer, j *job) *child {
	t.Helper()
	text, err := json.Marshal(j)
	check(t, err)
	c := &child{Cmd: exec.Command("/proc/self/exe")}
	c.Env, c.Stderr = append(os.Environ(), jobVariable+"="+string(text), "GORACE=atexit_sleep_ms=0"), &c.stderr
	c.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	acks, err := c.StdoutPipe()
	check(t, err)
	c.acks = bufio.NewReader(acks)
	return c
}

// hear notes up to n acknowledgements, and reports whether there were as many.
func (c *child) hear(t failer, l *ledger, n int) bool {
	t.Helper()
	for range n {
		var a ack
		if _, err := fmt.Fscanln(c.acks, &a.verb, &a.session, &a.index); err != nil {
			return false
		}
		check(t, l.note(a))
	}
	return true
}

// wait hears the child out, and reports whether it was killed. Any other failure ends the test.
func (c *child) wait(t failer, l *ledger) (killed bool) {
	t.Helper()
	for c.hear(t, l, 1) {
	}
	err := c.Wait()
	killed = c.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	if err != nil && !killed || c.stderr.Len() > 0 {
		t.Fatalf("the child failed: %v: %s", err, &c.stderr)
	}
	return killed
}

// crash runs a writer, and kills it some time after so many acknowledgements.
func (l *ledger) crash(t failer, j *job, acks int, delay time.Duration) {
	t.Helper()
	j.For = time.Minute
	c := startChild(t, j)
	c.hear(t, l, acks)
	time.Sleep(delay)
	check(t, c.Process.Kill())
	if !c.wait(t, l) {
		t.Fatalf("the child ended by itself")
	}
}
