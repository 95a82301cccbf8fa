package faults

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/profstore/profstore/internal/probe"
)

func TestKillAtARandomMomentLosesNothing(t *testing.T) {
	dir, l, r := newStore(t, tightBudget), newLedger(), seeded(1)
	kills := scale(12, 5000)
	for range kills {
		// With few acknowledgements to wait for, it dies as it opens and recovers the store.
		l.crash(t, &job{Dir: dir, Name: "api", Seed: r.Uint64()}, r.IntN(2)*r.IntN(200), time.Duration(r.IntN(8000))*time.Microsecond)
		l.wantWhole(t, dir)
	}
	t.Logf("%d kills, %d raw blocks acknowledged", kills, len(l.used))
}

// aimedAt returns a job that comes to a point, having left the store in dir as that needs it.
func aimedAt(t *testing.T, point probe.Point, dir string, l *ledger, r *rand.Rand) *job {
	j := &job{Dir: dir, Name: "api", Seed: r.Uint64(), Sessions: 200, Point: point, Skip: r.Int64N(3)}
	if point == probe.RecoverySynced || point == probe.RecoveryMarked {
		crash := &job{Dir: dir, Name: "api", Seed: r.Uint64(), Sessions: 200, Point: midAppend, Signal: syscall.SIGKILL}
		startChild(t, crash).wait(t, l)
		j.Skip = 0
	}
	return j
}

func TestKillAtEachFragilePointLosesNothing(t *testing.T) {
	dir, l, r := newStore(t, tightBudget), newLedger(), seeded(2)
	kills := 0
	for round := range scale(1, 200) {
		for _, point := range append([]probe.Point{midAppend}, probe.Points...) {
			j := aimedAt(t, point, dir, l, r)
			j.Signal = syscall.SIGKILL
			if point == probe.IndexChanged && round%2 == 0 { // inside bbolt's commit
				j.Delay = time.Duration(1+r.IntN(500)) * time.Microsecond
			}
			if !startChild(t, j).wait(t, l) {
				t.Fatalf("the child never came to %s", point)
			}
			kills++
			l.wantWhole(t, dir)
		}
	}
	t.Logf("%d kills, %d raw blocks acknowledged", kills, len(l.used))
}

func TestProcessStoppedAtAnyPointHoldsNobodyUp(t *testing.T) {
	points := probe.Points
	if !*long { // those at which it holds a lock that others want
		points = []probe.Point{probe.ChunkCreated, probe.ChunkRetired, probe.MetaDrafted, probe.IndexChanged}
	}
	for i, point := range points {
		t.Run(string(point), func(t *testing.T) {
			t.Parallel() // most of it is waiting
			dir, l := newStore(t, tightBudget), newLedger()
			j := aimedAt(t, point, dir, l, seeded(uint64(i)))
			j.Signal, j.Sessions = syscall.SIGSTOP, 25
			c := startChild(t, j)
			check(t, unix.Waitid(unix.P_PID, c.Process.Pid, &unix.Siginfo{}, unix.WSTOPPED, nil))

			// A neighbour that waits for the child is let go in the end, so that the test fails and does not hang.
			rescue := time.AfterFunc(2*time.Minute, func() { _ = c.Process.Signal(syscall.SIGCONT) })
			before, err := reader(t, dir).Stats(t.Context())
			check(t, err)
			l.record(t, dir, "api", 700)
			check(t, errorOf(readWhole(reader(t, dir))))
			after, err := reader(t, dir).Stats(t.Context())
			check(t, err)
			if !rescue.Stop() || !isStopped(t, c.Process.Pid) {
				t.Error("the neighbours finished only once the stopped process had gone on")
			}
			if after.Evicted.Chunks == before.Evicted.Chunks {
				t.Error("the neighbour evicted nothing, and so needed nothing that the stopped process had")
			}

			check(t, c.Process.Signal(syscall.SIGCONT))
			c.wait(t, l)
			l.wantWhole(t, dir)
		})
	}
}

func isStopped(t *testing.T, pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(t, err)
	return bytes.Contains(status, []byte("State:\tT"))
}
