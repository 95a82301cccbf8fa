// Package demo runs a small service that records itself, kills it, and starts it again.
package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// How many profiles each run stores before it is stopped.
const (
	profilesBeforeKill    = 7
	profilesAfterRestart  = 3
	profilesBeforeTrouble = 3
)

// Run starts the workload twice: the first run is killed, and the second ends cleanly.
// child is the command line of a process that calls Workload with the arguments that
// follow it. Each step is told to say.
func Run(ctx context.Context, child []string, dir string, say func(format string, args ...any)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	first, err := start(ctx, child, dir, faultyVersion)
	if err != nil {
		return err
	}
	say("Started a CPU-bound service (pid %d) that stores its own profiles.", first.Process.Pid)
	if err := errors.Join(first.await(profilesBeforeKill), first.Process.Kill()); err != nil {
		return errors.Join(err, first.Wait())
	}
	_ = first.Wait() // it reports the kill
	say("Killed it with SIGKILL: no handler ran, and nothing was flushed.")

	second, err := start(ctx, child, dir, fixedVersion)
	if err != nil {
		return err
	}
	say("Started it again (pid %d) on the same store, and let it finish.", second.Process.Pid)
	return errors.Join(second.await(profilesAfterRestart), second.stop(), second.Wait())
}

type process struct {
	*exec.Cmd
	stored *bufio.Scanner // a line for each profile
	stop   func() error
}

func start(ctx context.Context, child []string, dir, version string) (*process, error) {
	cmd := exec.CommandContext(ctx, child[0], append(child[1:len(child):len(child)], dir, version)...)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{Cmd: cmd, stored: bufio.NewScanner(stdout), stop: stdin.Close}, cmd.Start()
}

func (p *process) await(profiles int) error {
	for n := range profiles {
		if !p.stored.Scan() {
			return fmt.Errorf("the demo's service ended after %d of %d profiles", n, profiles)
		}
	}
	return nil
}
