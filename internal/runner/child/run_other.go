//go:build !linux

package child

import (
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/term"
)

// Run runs the program to its end.
func Run(opts Options) (Status, *StartError) {
	path, failure := lookPath(opts.Command[0])
	if failure != nil {
		return Status{}, failure
	}
	opts.Warn("on " + runtime.GOOS + ", only how the program ends and its CPU time are recorded")
	cmd := &exec.Cmd{Path: path, Args: opts.Command, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	opts.Starting()
	if err := cmd.Start(); err != nil {
		return Status{}, &StartError{opts.Command[0], err}
	}
	opts.Started(cmd.Process.Pid)
	go func() {
		for s := range signals {
			if typed := s == syscall.SIGINT || s == syscall.SIGQUIT; !typed || !term.IsTerminal(int(os.Stdin.Fd())) {
				_ = cmd.Process.Signal(s) // it may have ended
			}
		}
	}()
	_ = cmd.Wait() // the state has it
	opts.Exited()
	state := cmd.ProcessState
	status := Status{Code: state.ExitCode(), UserTime: state.UserTime(), SystemTime: state.SystemTime()}
	if wait := state.Sys().(syscall.WaitStatus); wait.Signaled() {
		status.Signal, status.CoreDumped = wait.Signal(), wait.CoreDump()
	}
	return status, nil
}

// Exit ends this process with the status that a shell would show for the child.
func (s Status) Exit() {
	if s.Signal != 0 {
		os.Exit(128 + int(s.Signal))
	}
	os.Exit(s.Code)
}
