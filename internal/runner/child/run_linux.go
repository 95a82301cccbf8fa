package child

import (
	"errors"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Run runs the program to its end. It takes over this process's signals, reaps all its children,
// as the first process of a container must, and keeps the goroutine locked to its thread.
func Run(opts Options) (Status, *StartError) {
	path, failure := lookPath(opts.Command[0])
	if failure != nil {
		return Status{}, failure
	}
	files := []uintptr{0, 1, 2}
	relay, err := startRelay(opts.Stderr, files)
	if err != nil {
		opts.Warn("standard error is not recorded: " + err.Error())
	}
	runtime.LockOSThread() // ptrace and perf events belong to a thread
	signals := newForwarder(relay)
	opts.Starting()
	pid, traced, err := start(path, files, &opts)
	if relay.handedOver(); err != nil {
		return Status{}, &StartError{opts.Command[0], err}
	}
	var own unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &own) // it cannot fail
	signals.forwardTo(pid)
	opts.Started(pid)
	t := &tracer{pid: pid, handled: map[int]*Fault{}, stopped: signals.childStopped}
	if traced {
		if err := t.seize(); err != nil {
			opts.Warn(noStacks + "ptrace: " + err.Error())
		}
	}
	status := wait(t, func() {
		signals.childEnded()
		opts.Exited()
	})
	if status.PeakRSS <= peakRSS(&own) { // a child starts with its parent's peak
		status.PeakRSS = 0
	}
	relay.flush(signals.impatient)
	return status, nil
}

// A siginfo is the start of the kernel's structure. detail is a process's ID, or an address.
type siginfo struct {
	signal, _, code int32
	detail          uintptr
	_               [112]byte
}

func (i *siginfo) pid() int { return int(*(*int32)(unsafe.Pointer(&i.detail))) }

func wait(t *tracer, exited func()) Status {
	const exitedCode, dumpedCode = 1, 3 // CLD_EXITED, then CLD_KILLED, to CLD_DUMPED
	for {
		// An event is looked at before it is taken, while a dead child is still in /proc.
		var info siginfo
		err := unix.Waitid(unix.P_ALL, 0, (*unix.Siginfo)(unsafe.Pointer(&info)), unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT|unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			panic("waitid: " + err.Error()) // the child cannot have gone unseen
		}
		id := info.pid()
		if id == t.pid && info.code >= exitedCode && info.code <= dumpedCode {
			exited()
		}
		var status unix.WaitStatus
		var usage unix.Rusage
		switch got, _ := unix.Wait4(id, &status, unix.WALL|unix.WUNTRACED|unix.WNOHANG, &usage); {
		case got != id:
		case status.Stopped():
			t.resume(id, status, info.code)
		case id != t.pid:
			delete(t.handled, id)
		default:
			s := Status{
				Code: status.ExitStatus(), PeakRSS: peakRSS(&usage),
				UserTime: time.Duration(usage.Utime.Nano()), SystemTime: time.Duration(usage.Stime.Nano()),
			}
			if status.Signaled() {
				s.Signal, s.CoreDumped = status.Signal(), status.CoreDump()
			}
			if t.fatal != nil && t.fatal.Signal == s.Signal {
				s.Fault = t.fatal
			}
			return s
		}
	}
}

func peakRSS(u *unix.Rusage) int64 {
	return int64(u.Maxrss) << 10 //nolint:unconvert // it has 32 bits on some machines
}

// Exit ends this process as the child ended, but leaves no core of its own.
func (s Status) Exit() {
	if s.Signal == 0 {
		os.Exit(s.Code)
	}
	// Package signal cannot restore the default action, and nothing can be done about a failure.
	var defaultAction [4]uint64
	var none unix.Sigset_t
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s.Signal), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &none, nil)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), s.Signal)
	os.Exit(128 + int(s.Signal)) // the first process of a container cannot kill itself
}
