package child

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const noStacks = "a fatal signal will be recorded without its stack: "

// start starts the program. If it is traced, it stops before its first instruction.
func start(path string, files []uintptr, opts *Options) (pid int, traced bool, err error) {
	if opts.Trace {
		harm := harmOfTracing(path)
		if traced = harm == ""; !traced {
			opts.Warn(noStacks + harm)
		}
	}
	path, args := withOwnPID(path, opts.Command)
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: &syscall.SysProcAttr{Ptrace: traced}}
	pid, err = forkExec(path, args, attr)
	if refusal := err; traced && err != nil {
		attr.Sys.Ptrace, traced = false, false
		if pid, err = forkExec(path, args, attr); err == nil {
			opts.Warn(noStacks + "ptrace: " + refusal.Error() + "; see kernel.yama.ptrace_scope and the seccomp profile")
		}
	}
	return pid, traced, err
}

// forkExec takes a file of no known format for a shell script, as execvp does.
func forkExec(path string, args []string, attr *syscall.ProcAttr) (pid int, err error) {
	if pid, err = syscall.ForkExec(path, args, attr); errors.Is(err, unix.ENOEXEC) {
		return syscall.ForkExec("/bin/sh", slices.Concat([]string{"sh", path}, args[1:]), attr)
	}
	return pid, err
}

// namesThisProcess reports whether one of systemd's variables is meant for this process.
func namesThisProcess(variable string) bool { return os.Getenv(variable) == strconv.Itoa(os.Getpid()) }

// withOwnPID hands systemd's sockets and watchdog on to the program. They are for the process that
// a variable names, and only a shell can put its ID there between fork and exec.
func withOwnPID(path string, args []string) (string, []string) {
	var assignments string
	for _, variable := range []string{"LISTEN_PID", "WATCHDOG_PID"} {
		if namesThisProcess(variable) {
			assignments += variable + "=$$ "
		}
	}
	if assignments == "" {
		return path, args
	}
	return "/bin/sh", slices.Concat([]string{"sh", "-c", assignments + `exec "$@"`, "sh"}, args)
}

// harmOfTracing says why a program must not be traced, or returns "".
func harmOfTracing(path string) string {
	switch {
	case gainsPrivileges(path):
		return "the program would lose its privileges under ptrace"
	case checksForLeaks(path):
		return "the program has LeakSanitizer, which fails under ptrace"
	}
	return ""
}

func gainsPrivileges(path string) bool {
	stat, err := os.Stat(path)
	_, noCapabilities := unix.Getxattr(path, "security.capability", nil)
	return os.Geteuid() != 0 && (err == nil && stat.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0 || noCapabilities == nil)
}

// checksForLeaks looks for the sanitizers among a program's libraries and dynamic symbols.
func checksForLeaks(path string) bool {
	defer func() { _ = recover() }() // the library panics on some damage
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	section := program.Section(".dynstr")
	if section == nil {
		return false
	}
	names, _ := section.Data()
	return slices.ContainsFunc([]string{"__asan_init\x00", "__lsan_init\x00", "liblsan.so"}, func(name string) bool {
		return bytes.Contains(names, []byte(name))
	})
}
