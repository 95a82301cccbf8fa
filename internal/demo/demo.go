// Package demo runs a small service under the recorder, kills it, and starts it again.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/profstore/profstore/internal/sys"
)

// How long each run works before it is stopped.
const (
	timeBeforeTrouble = 1200 * time.Millisecond
	timeBeforeKill    = 4300 * time.Millisecond
	timeAfterRestart  = 1200 * time.Millisecond
)

// Run starts the workload twice: the first run is killed, and the second ends cleanly. child is the
// command line of a process that calls Workload with the arguments that follow it. Each step is
// told to say.
func Run(ctx context.Context, child []string, dir string, say func(format string, args ...any)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	first, _, err := start(ctx, child, dir, faultyVersion)
	if err != nil {
		return err
	}
	say("Started a service (pid %d) that records itself with recorder.Start.", first.Process.Pid)
	err = errors.Join(sys.Sleep(ctx, timeBeforeKill), first.Process.Kill())
	if _ = first.Wait(); err != nil { // Wait only reports the kill
		return err
	}
	say("Killed it with SIGKILL: no handler ran, and nothing was flushed.")

	second, stop, err := start(ctx, child, dir, fixedVersion)
	if err != nil {
		return err
	}
	say("Started it again (pid %d) on the same store, and let it finish.", second.Process.Pid)
	return errors.Join(sys.Sleep(ctx, timeAfterRestart), stop.Close(), second.Wait())
}

// start returns once the workload is recording. Closing stop ends it.
func start(ctx context.Context, child []string, dir, version string) (cmd *exec.Cmd, stop io.Closer, err error) {
	cmd = exec.CommandContext(ctx, child[0], append(child[1:len(child):len(child)], dir, version)...)
	cmd.Stderr = os.Stderr
	if stop, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	ready, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return nil, nil, fmt.Errorf("the demo's service did not start: %w", cmp.Or(cmd.Wait(), err))
	}
	return cmd, stop, nil
}
