package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/profstore/profstore/internal/native/unwind"
)

// dumpingCore are the signals whose default action is a core dump.
var dumpingCore = []syscall.Signal{
	unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGABRT, unix.SIGTRAP, unix.SIGSYS, unix.SIGQUIT, unix.SIGXCPU, unix.SIGXFSZ,
}

// A tracer is shown each signal of the child's threads, and passes it on unchanged. It leaves the
// child's children alone, so that they can gain privileges or be debugged. If this process dies,
// the kernel lets the child go.
type tracer struct {
	pid     int
	stopped func(syscall.Signal) // is told that the child has stopped, as for job control
	handled map[int]*Fault       // by thread
	fatal   *Fault               // the first
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// seize attaches anew to the child, which has stopped at its exec. Only a tracer that came by
// PTRACE_SEIZE can leave job control as it is.
func (t *tracer) seize() error {
	t.awaitStop()
	if err := ptrace(unix.PTRACE_DETACH, t.pid, uintptr(unix.SIGSTOP)); err != nil {
		return nil //nolint:nilerr // it has been killed
	}
	t.awaitStop()
	err := ptrace(unix.PTRACE_SEIZE, t.pid, unix.PTRACE_O_TRACECLONE)
	_ = unix.Kill(t.pid, unix.SIGCONT) // it is ours, and not reaped
	return err
}

func (t *tracer) awaitStop() {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, t.pid, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
}

// resume lets a thread go on as it would have. A request fails only if it has been killed.
func (t *tracer) resume(tid int, status unix.WaitStatus, code int32) {
	const untraced = 5 // CLD_STOPPED
	signal, event := status.StopSignal(), int(status>>16)
	switch {
	case code == untraced, event == unix.PTRACE_EVENT_STOP && signal != unix.SIGTRAP:
		if event != 0 {
			_ = ptrace(unix.PTRACE_LISTEN, tid, 0)
		}
		if tid == t.pid {
			t.stopped(signal)
		}
	case event != 0:
		_ = ptrace(unix.PTRACE_CONT, tid, 0)
	default:
		if t.fatal == nil && slices.Contains(dumpingCore, signal) {
			t.inspect(tid, signal)
		}
		_ = ptrace(unix.PTRACE_CONT, tid, uintptr(signal))
	}
}

func (t *tracer) inspect(tid int, signal syscall.Signal) {
	var info siginfo
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0, uintptr(unsafe.Pointer(&info)), 0, 0); errno != 0 {
		return
	}
	f := &Fault{Time: time.Now(), TID: tid, Signal: signal, Code: int(info.code), Address: uint64(info.detail)}
	if f.Code <= 0 {
		f.Address, f.Sender = 0, info.pid()
	}
	canUnwind := readRegisters(tid, &f.Thread.Registers)
	if !isFatal(t.pid, tid, signal) {
		if f.Code > 0 {
			t.handled[tid] = f
		}
		return
	}
	// The other threads run on meanwhile, so only copies are taken now.
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/comm", t.pid, tid))
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", tid))
	f.ThreadName, f.Maps, f.Handled, t.fatal = strings.TrimSpace(string(name)), string(maps), t.handled[tid], f
	if memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", tid)); err == nil {
		defer memory.Close()
		copies := stackCopies{copyStack(memory, f)}
		if f.Handled != nil { // the handler may have a stack of its own
			copies = append(copies, copyStack(memory, f.Handled))
		}
		if canUnwind {
			f.Thread.Memory = copies
		}
	}
}

// isFatal reports whether a thread of the process neither catches nor ignores a signal.
func isFatal(pid, tid int, signal syscall.Signal) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/status", pid, tid))
	for line := range strings.Lines(string(status)) {
		if name, value, _ := strings.Cut(line, ":"); name == "SigCgt" || name == "SigIgn" {
			if set, _ := strconv.ParseUint(strings.TrimSpace(value), 16, 64); set&(1<<(signal-1)) != 0 {
				return false
			}
		}
	}
	return err == nil
}

// copyStack copies from the stack pointer up. After an overflow, its first pages are not there.
func copyStack(memory io.ReaderAt, f *Fault) *unwind.StackCopy {
	const copiedBytes = 1 << 20
	page, top, data := uint64(os.Getpagesize()), f.Thread.Registers[unwind.SP], make([]byte, copiedBytes)
	for start := top; start-top < copiedBytes; start += page - start%page {
		if n, _ := memory.ReadAt(data, int64(start)); n > 0 {
			return &unwind.StackCopy{Start: start, Bytes: data[:n]}
		}
	}
	return &unwind.StackCopy{}
}

type stackCopies []*unwind.StackCopy

func (copies stackCopies) Word(address uint64) (word uint64, ok bool) {
	for _, c := range copies {
		if word, ok = c.Word(address); ok {
			break
		}
	}
	return word, ok
}
