// Package symbolize turns the addresses of native programs into stacks with names.
//
// It uses a binary only if that is the one that ran. Otherwise frames keep their offset and build
// ID, and a warning says why.
package symbolize

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/native/perfevent"
	"github.com/profstore/profstore/internal/native/unwind"
	"github.com/profstore/profstore/store"
)

const (
	// exitsRemembered is how many threads are kept after their exit, for their last samples.
	exitsRemembered = 256
	// What Tidy lets pile up.
	maxCachedStacks, maxCachedSites, maxIdleBinaries = 1 << 17, 1 << 16, 64
)

var (
	unknownCode = store.NewFrame("[unknown]")
	// truncated is the root of a stack whose outer frames could not be found.
	truncated = &store.Stack{Frame: store.NewFrame("[truncated]")}
)

// A Recording says what is known about the records that a Tracker will get.
type Recording struct {
	// Ended is when they were made, at the latest. It is zero if their processes are running now.
	Ended time.Time
	// BuildIDs are those of binaries whose mappings have none, by path.
	BuildIDs map[string]string
	// KernelRelease is what uname -r said.
	KernelRelease string
}

// A Tracker follows the processes in a stream of records, and gives each sample its thread and
// stack. It is not safe for concurrent use.
type Tracker struct {
	binaries  *binaries
	buildIDs  map[string]string
	kernel    kernel
	processes map[int32]*process
	exited    []exit

	threads, regions int // of all processes

	stacks map[store.Stack]*store.Stack
	calls  []uint64 // scratch
}

type exit struct {
	process *process
	tid     int32
	thread  *store.Thread
}

// NewTracker returns a Tracker that tells warn why names are missing, once for each binary.
func NewTracker(opts Options, of Recording, warn func(string)) *Tracker {
	return &Tracker{
		binaries: newBinaries(opts, of, warn), buildIDs: of.BuildIDs,
		processes: map[int32]*process{}, stacks: map[store.Stack]*store.Stack{},
	}
}

// Close closes the binaries.
func (t *Tracker) Close() { t.binaries.close() }

func (t *Tracker) live() bool { return t.binaries.recorded.IsZero() }

func (t *Tracker) process(pid int32) *process {
	if t.processes[pid] == nil {
		t.processes[pid] = t.newProcess(pid)
	}
	return t.processes[pid]
}

func (t *Tracker) newProcess(pid int32) *process {
	p := &process{pid: pid, tracker: t, threads: map[int32]*store.Thread{}}
	if pid == 0 {
		p.name = "swapper" // the idle task, which no record names
	}
	if p.perfMap = (&perfMap{path: fmt.Sprintf("/tmp/perf-%d.map", pid), stale: true}); t.live() {
		const lag = time.Minute // of the records behind the process
		p.perfMap.since = time.Now().Add(-lag)
	}
	return p
}

// Note takes in a record that is no sample. Records must come in order of time.
func (t *Tracker) Note(r perfevent.Record) {
	switch e := r.Event.(type) {
	case *perfevent.Mmap:
		if e.Kernel && strings.HasPrefix(e.Path, KernelPath) {
			t.kernel.text = *e
		} else if !e.Kernel {
			p := t.process(r.PID)
			before := len(p.regions)
			added := p.add(e)
			if t.regions += len(p.regions) - before; t.live() {
				p.open(added.file) // before it can be deleted
			}
		}
	case *perfevent.Comm:
		if e.Exec {
			t.forget(r.PID)
		}
		t.process(r.PID).rename(r.TID, e.Name)
	case *perfevent.Fork:
		t.fork(r, e)
	case *perfevent.Exit:
		t.exit(r)
	}
}

func (t *Tracker) fork(r perfevent.Record, f *perfevent.Fork) {
	parent := t.processes[f.ParentPID]
	if f.Earlier || parent == nil {
		return
	}
	name := parent.name
	if thread := parent.threads[f.ParentTID]; thread != nil {
		name = thread.Name
	}
	if r.PID != f.ParentPID {
		t.forget(r.PID)
		child := t.newProcess(r.PID)
		child.regions, child.shared, parent.shared = parent.regions, true, true
		t.processes[r.PID], t.regions = child, t.regions+len(child.regions)
	}
	t.process(r.PID).rename(r.TID, name)
}

func (t *Tracker) exit(r perfevent.Record) {
	if p := t.processes[r.PID]; p != nil && p.threads[r.TID] != nil {
		t.exited = append(t.exited, exit{p, r.TID, p.threads[r.TID]})
	}
	if len(t.exited) > exitsRemembered {
		t.forgetExits(1)
	}
}

func (t *Tracker) forgetExits(n int) {
	for _, e := range t.exited[:n] {
		if p := e.process; t.processes[p.pid] == p && p.threads[e.tid] == e.thread { // or else an ID is in use again
			delete(p.threads, e.tid)
			if t.threads--; len(p.threads) == 0 {
				t.forget(p.pid)
			}
		}
	}
	t.exited = slices.Delete(t.exited, 0, n)
}

func (t *Tracker) forget(pid int32) {
	if p := t.processes[pid]; p != nil {
		t.threads, t.regions = t.threads-len(p.threads), t.regions-len(p.regions)
		delete(t.processes, pid)
	}
}

// Sample returns the thread and the stack of a sample. Equal stacks are mostly the same pointer.
func (t *Tracker) Sample(r perfevent.Record, s *perfevent.Sample) (*store.Thread, *store.Stack) {
	p := t.process(r.PID)
	var stack *store.Stack
	if regs, ok := registers(s); ok {
		stack = t.walk(p, &unwind.Thread{Registers: regs, Memory: &unwind.StackCopy{Start: regs[unwind.SP], Bytes: s.Stack}, Chain: s.User})
	} else {
		for i, address := range slices.Backward(s.User) {
			// Code with no frame pointer leaves rubbish in the chain.
			if f := p.frame(address - uint64(min(i, 1))); f != unknownCode || i == 0 {
				stack = t.call(stack, f)
			}
		}
	}
	for i, address := range slices.Backward(s.Kernel) {
		stack = t.call(stack, t.kernel.frame(address-uint64(min(i, 1)), t.buildIDs[KernelPath], t.binaries.warn))
	}
	return p.thread(r.TID), stack
}

// registers returns those of a sample from x86-64 that has a copy of the stack.
func registers(s *perfevent.Sample) (regs unwind.Registers, ok bool) {
	const r8, needed, segments = 16, 1<<6 | 1<<7 | 1<<8, 0xf000 // FP, SP and PC; DS to GS
	mask := s.Attr.UserRegisters
	if s.Registers == nil || mask&needed != needed || mask&segments != 0 { // another architecture
		return regs, false
	}
	low := [...]int{unwind.AX, unwind.BX, unwind.CX, unwind.DX, unwind.SI, unwind.DI, unwind.FP, unwind.SP, unwind.PC}
	for _, value := range s.Registers {
		if bit := bits.TrailingZeros64(mask); bit < len(low) {
			regs[low[bit]] = value
		} else if bit >= r8 && bit < r8+8 {
			regs[unwind.R8+bit-r8] = value
		}
		mask &= mask - 1
	}
	return regs, true
}

func (t *Tracker) walk(p *process, thread *unwind.Thread) (stack *store.Stack) {
	var whole bool
	if t.calls, whole = thread.Walk(p, t.calls[:0]); !whole {
		stack = truncated
	}
	for _, address := range slices.Backward(t.calls) {
		stack = t.call(stack, p.frame(address))
	}
	return stack
}

func (t *Tracker) call(caller *store.Stack, f *store.Frame) *store.Stack {
	key := store.Stack{Frame: f, Caller: caller}
	s := t.stacks[key]
	if s == nil {
		s = new(key)
		t.stacks[key] = s
	}
	return s
}

// Holds returns how many threads and mappings the Tracker follows.
func (t *Tracker) Holds() (threads, mappings int) { return t.threads, t.regions }

// Paths returns how many different call paths the Tracker holds.
func (t *Tracker) Paths() int { return len(t.stacks) }

// Stopped returns the frames of a thread that has just been stopped, innermost first, and the address
// in each. It needs no records, but the text of the process's maps in /proc.
func (t *Tracker) Stopped(pid int, mapped string, thread *unwind.Thread) (frames []*store.Frame, addresses []uint64) {
	p := t.newProcess(int32(pid))
	p.perfMap.since = time.Time{}
	if known := t.processes[p.pid]; known != nil {
		p.perfMap.since = known.perfMap.since
	}
	for _, m := range parseMaps(mapped) {
		if f := p.add(m).file; f != nil {
			f.binary = t.binaries.opened(m.Path, m.Inode)
		}
	}
	addresses, _ = thread.Walk(p, nil)
	for _, address := range addresses {
		frames = append(frames, p.frame(address))
	}
	return frames, addresses
}

// Tidy is for a recording that goes on. It looks at perf maps anew, and keeps memory and open files bounded.
func (t *Tracker) Tidy() {
	bs, sites := t.binaries, 0
	for _, p := range t.processes {
		p.perfMap.stale = true
	}
	if len(bs.known) > maxIdleBinaries {
		t.closeUnused()
	}
	for _, b := range bs.known {
		sites += len(b.sites)
	}
	if sites > maxCachedSites || len(bs.frames) > maxCachedSites || len(t.stacks) > maxCachedStacks {
		for _, b := range bs.known {
			clear(b.sites)
		}
		clear(bs.frames)
		clear(t.stacks)
	}
}

func (t *Tracker) closeUnused() {
	t.forgetExits(len(t.exited))
	used := map[*binary]bool{}
	for _, p := range t.processes {
		for _, r := range p.regions {
			if r.file != nil {
				used[r.file.binary] = true
			}
		}
	}
	maps.DeleteFunc(t.binaries.known, func(_ wanted, b *binary) bool {
		if !used[b] {
			b.close()
		}
		return !used[b]
	})
}
