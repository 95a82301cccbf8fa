package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

// An operator is a user who runs programs under profstore, and is not root even if the test is.
type operator struct {
	user
	profstore string
	as        *syscall.Credential
}

func newOperator(t *testing.T) operator {
	t.Parallel()
	testenv.Sampling(t)
	o := operator{user: newUser(t), profstore: testenv.Program(t, "profstore")}
	if os.Geteuid() == 0 {
		const nobody = 65534
		own := filepath.Join(o.home, "profstore")
		if os.Link(o.profstore, own) != nil {
			check(t, exec.Command("cp", o.profstore, own).Run())
		}
		check(t, errors.Join(os.Chmod(filepath.Dir(o.home), 0o755), os.Chown(o.home, nobody, nobody)))
		o.profstore, o.as = own, &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return o
}

func (o operator) compile(source string, flags ...string) string {
	o.Helper()
	return testenv.Compile(o.T, o.home, source, flags...)
}

// shell returns a command in the operator's home, in a process group of its own.
func (o operator) shell(program string, args ...string) *exec.Cmd {
	cmd := o.command(program, args...)
	cmd.Dir, cmd.SysProcAttr = o.home, &syscall.SysProcAttr{Credential: o.as, Setpgid: true}
	return cmd
}

func (o operator) under(args ...string) *exec.Cmd {
	return o.shell(o.profstore, append([]string{"run"}, args...)...)
}

// finish runs a command to its end, whatever its status.
func (o operator) finish(cmd *exec.Cmd) (stdout, stderr string, status syscall.WaitStatus) {
	o.Helper()
	var out, diagnostics strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &diagnostics
	if err := cmd.Run(); cmd.ProcessState == nil {
		o.Fatal(err)
	}
	return out.String(), diagnostics.String(), cmd.ProcessState.Sys().(syscall.WaitStatus)
}

// stacks returns the CPU time of each stack, whose names are joined by semicolons.
func (u user) stacks(args ...string) map[string]int64 {
	u.Helper()
	stacks := map[string]int64{}
	folded, _ := u.run(append([]string{"export", "--format", "folded"}, args...)...)
	for line := range strings.Lines(folded) {
		end := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseInt(strings.TrimSpace(line[end+1:]), 10, 64)
		check(u.T, err)
		stacks[line[:end]] += value
	}
	return stacks
}

// An obedient is "fate obey" under profstore run.
type obedient struct {
	*testing.T
	run    *exec.Cmd
	pid    int
	input  io.WriteCloser
	output *bufio.Reader
}

// start connects all the standard files that cmd does not have yet to one pair of pipes.
func (o operator) start(cmd *exec.Cmd) *obedient {
	o.Helper()
	input, err := cmd.StdinPipe()
	check(o.T, err)
	output, childEnd, err := os.Pipe()
	check(o.T, err)
	if cmd.Stdout = childEnd; cmd.Stderr == nil {
		cmd.Stderr = childEnd
	}
	check(o.T, errors.Join(cmd.Start(), childEnd.Close()))
	p := &obedient{T: o.T, run: cmd, input: input, output: bufio.NewReader(output)}
	stuck := time.AfterFunc(2*time.Minute, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	o.Cleanup(func() { _, _, _, _ = input.Close(), cmd.Wait(), stuck.Stop(), output.Close() })
	line := p.line()
	if line == "starting obey" {
		line = p.line()
	}
	p.pid, err = strconv.Atoi(strings.TrimPrefix(line, "pid "))
	check(o.T, err)
	return p
}

func (p *obedient) line() string {
	p.Helper()
	line, err := p.output.ReadString('\n')
	check(p.T, err)
	return strings.TrimSpace(line)
}

func (p *obedient) expect(lines ...string) {
	p.Helper()
	for _, want := range lines {
		if got := p.line(); got != want {
			p.Fatalf("the program printed %q, want %q", got, want)
		}
	}
}

func (p *obedient) tell(line string) {
	p.Helper()
	_, err := io.WriteString(p.input, line+"\n")
	check(p.T, err)
}

func (p *obedient) work(seconds string) {
	p.Helper()
	p.tell(seconds)
	p.expect("still here", "done, terminal 0")
}

type endingAnswer struct {
	Session sessionAnswer
	Cause   string
	Crash   struct {
		Message, Function, Thread string
		Stack                     []struct{ Function, File string }
		Exit                      struct {
			Code        *int
			Signal, OOM string
			CoreDumped  bool `json:"core_dumped"`
			Stderr      []string
			Fault       struct{ Address string }
		}
	}
	CPU     topAnswer
	Markers []struct{ Name, Text string }
}

func (a endingAnswer) stack() (names string) {
	for _, f := range a.Crash.Stack {
		names += f.Function + ";"
	}
	return names
}

func within(got, want int64, share float64) bool {
	return float64(got) >= float64(want)*(1-share) && float64(got) <= float64(want)*(1+share)
}
