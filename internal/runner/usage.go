package runner

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/cgroup"
	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/internal/runner/child"
	"github.com/profstore/profstore/store"
)

// The counters, which cover the program and its descendants. The postmortem knows the first three by name.
var (
	rssCounter     = &store.Counter{Name: "rss", Unit: "bytes", Category: "Memory", Description: "resident memory of the process and its descendants"}
	limitCounter   = &store.Counter{Name: "memory_limit", Unit: "bytes", Category: "Memory", Description: "the limit of the process's cgroup"}
	threadCounter  = &store.Counter{Name: "threads", Unit: "count", Category: "Process", Description: "live threads"}
	userCounter    = &store.Counter{Name: "cpu_user", Unit: "nanoseconds", Category: "CPU", Description: "CPU time in user mode so far"}
	systemCounter  = &store.Counter{Name: "cpu_system", Unit: "nanoseconds", Category: "CPU", Description: "CPU time in the kernel so far"}
	readCounter    = &store.Counter{Name: "io_read", Unit: "bytes", Category: "I/O", Description: "read from files and pipes so far"}
	writtenCounter = &store.Counter{Name: "io_written", Unit: "bytes", Category: "I/O", Description: "written to files and pipes so far"}
	diskInCounter  = &store.Counter{Name: "disk_read", Unit: "bytes", Category: "I/O", Description: "fetched from storage so far"}
	diskOutCounter = &store.Counter{Name: "disk_written", Unit: "bytes", Category: "I/O", Description: "sent to storage so far"}
	lostCounter    = &store.Counter{Name: "lost_samples", Unit: "count", Category: "Recorder", Description: "samples for which there was no room"}

	counters = []*store.Counter{
		rssCounter, limitCounter, threadCounter, userCounter, systemCounter, readCounter, writtenCounter, diskInCounter, diskOutCounter, lostCounter,
	}
	ioCounters = map[string]*store.Counter{"rchar:": readCounter, "wchar:": writtenCounter, "read_bytes:": diskInCounter, "write_bytes:": diskOutCounter}
)

const (
	clockTick = 10 * time.Millisecond // the unit of times in /proc
	// nearLimit is the share of a limit from which memory makes an OOM kill likely.
	nearLimit = 0.9
)

var pageBytes = os.Getpagesize()

type levels map[*store.Counter]int64

// usage reads from /proc what the program uses. Where there is none, it has only the last CPU times.
type usage struct {
	root fs.FS

	mu      sync.Mutex
	pid     int     // 0 once the program has ended
	io      fs.File // the program's, which only root can open after its death
	now     levels
	readAt  time.Time // of now
	written levels
	peak    int64 // of the readings of rss
	// The OOM kills that had been counted at the last two readings.
	kills [2]oomKills
}

type oomKills struct{ inGroup, onMachine int64 }

func (u *usage) watch(pid int) {
	u.pid, u.readAt, u.now, u.written = pid, time.Now(), levels{userCounter: 0, systemCounter: 0}, levels{lostCounter: 0}
	u.io, _ = u.root.Open(fmt.Sprintf("proc/%d/io", pid)) // then the last reading stands
}

func (u *usage) read() {
	u.mu.Lock()
	pid := u.pid
	u.mu.Unlock()
	if pid == 0 {
		return
	}
	now, kills := levels{}, u.countOOMKills()
	u.addTree(now, strconv.Itoa(pid), map[string]bool{})
	if limit := cgroup.MemoryLimit(u.root); limit > 0 {
		now[limitCounter] = limit
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.pid != 0 && now[rssCounter] > 0 { // or else it is dying
		u.kills = [2]oomKills{u.kills[1], kills}
		u.peak = max(u.peak, now[rssCounter])
		u.readAt = time.Now()
		u.take(now)
	}
}

// take keeps totals from falling when a descendant is lost from sight.
func (u *usage) take(now levels) {
	for c, v := range now {
		if c != rssCounter && c != limitCounter && c != threadCounter {
			v = max(v, u.now[c])
		}
		u.now[c] = v
	}
}

// addTree adds a process and those below it. Each includes the children that it has waited for.
func (u *usage) addTree(sum levels, pid string, seen map[string]bool) {
	const utime, stime, cutime, cstime, threads, rss = 14, 15, 16, 17, 20, 24 // as in proc_pid_stat(5)
	stat, _ := fs.ReadFile(u.root, "proc/"+pid+"/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])) // from the third
	if len(fields) < rss || seen[pid] {
		return
	}
	seen[pid] = true
	field := func(i int) int64 { n, _ := strconv.ParseInt(fields[i-3], 10, 64); return n }
	sum[userCounter] += (field(utime) + field(cutime)) * int64(clockTick)
	sum[systemCounter] += (field(stime) + field(cstime)) * int64(clockTick)
	sum[threadCounter] += field(threads)
	sum[rssCounter] += field(rss) * int64(pageBytes)
	text, _ := fs.ReadFile(u.root, "proc/"+pid+"/io")
	addIO(sum, text)
	tasks, _ := fs.ReadDir(u.root, "proc/"+pid+"/task")
	for _, task := range tasks {
		children, _ := fs.ReadFile(u.root, "proc/"+pid+"/task/"+task.Name()+"/children")
		for below := range strings.FieldsSeq(string(children)) {
			u.addTree(sum, below, seen)
		}
	}
}

func addIO(sum levels, text []byte) {
	for name, c := range ioCounters {
		if n, ok := valueOf(text, name); ok {
			sum[c] += n
		}
	}
}

// valueOf returns the number after the word that starts a line.
func valueOf(text []byte, name string) (int64, bool) {
	for line := range bytes.Lines(text) {
		if rest, ok := bytes.CutPrefix(line, []byte(name+" ")); ok {
			n, err := strconv.ParseInt(string(bytes.TrimSuffix(bytes.TrimSpace(rest), []byte(" kB"))), 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

// readLast is called when the program is dead, and not yet reaped.
func (u *usage) readLast() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.pid = 0; u.io != nil {
		text, _ := io.ReadAll(u.io)
		now := levels{}
		addIO(now, text)
		u.take(now)
	}
}

// settle takes in what the kernel says at the end, and returns the peak of resident memory.
func (u *usage) settle(s child.Status, at time.Time) (peakRSS int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if at.After(u.readAt) { // or else it was read while it dumped core
		u.readAt = at
	}
	u.take(levels{userCounter: int64(s.UserTime), systemCounter: int64(s.SystemTime)})
	if s.Signal != 0 && s.PeakRSS > u.peak && u.now[rssCounter] == u.peak { // it was still growing
		u.now[rssCounter] = s.PeakRSS
	}
	return max(u.peak, s.PeakRSS)
}

func (u *usage) userTime() time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	return time.Duration(u.now[userCounter])
}

// takeChanges returns the counters that have changed, as of the last reading.
func (u *usage) takeChanges(lost int64) (values []store.CounterValue) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.now[lostCounter] = lost
	for _, c := range counters {
		last, before := u.written[c]
		if v, known := u.now[c]; known && (!before || v != last) {
			values, u.written[c] = append(values, store.CounterValue{Counter: c, Time: u.readAt, Value: float64(v)}), v
		}
	}
	return values
}

func (u *usage) countOOMKills() oomKills {
	vmstat, _ := fs.ReadFile(u.root, "proc/vmstat")
	onMachine, _ := valueOf(vmstat, "oom_kill")
	return oomKills{cgroup.OOMKills(u.root), onMachine}
}

func (u *usage) readOOMKills() {
	kills := u.countOOMKills()
	u.kills = [2]oomKills{kills, kills}
}

// oom judges a SIGKILL. It looks two readings back, since the kill is counted before the death.
func (u *usage) oom() ending.OOM {
	u.mu.Lock()
	defer u.mu.Unlock()
	meminfo, _ := fs.ReadFile(u.root, "proc/meminfo")
	machine, _ := valueOf(meminfo, "MemTotal:")
	limit := cmp.Or(cgroup.MemoryLimit(u.root), machine<<10)
	switch before, now := u.kills[0], u.countOOMKills(); {
	case now.inGroup > before.inGroup:
		return ending.OOMKnown
	case now.onMachine > before.onMachine, limit > 0 && float64(u.now[rssCounter]) >= nearLimit*float64(limit):
		return ending.OOMLikely
	}
	return ""
}
