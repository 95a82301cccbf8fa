package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/profstore/profstore/internal/testenv"
)

func TestRunUnwindsAndNames(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source string
		flags  []string
		stack  string // that the hot function's samples must have
	}{
		"C":           {"sorter.c", []string{"-g"}, `^_start;.*;main;sort_numbers;.*;(compare)(;mix)?$`},
		"C++":         {"threads.cc", nil, `^[^\[;]+;.*;engine::serve;(engine::Worker<long>::grind)$`},
		"Go":          {"spinner.go", nil, `^runtime.goexit;runtime.main;main.main;(?:main.descend;|(?:main.descend;){51})(main.hot)$`},
		"stripped Go": {"spinner.go", []string{"-ldflags=-s -w"}, `^runtime.goexit;runtime.main;main.main;(?:main.descend;|(?:main.descend;){51})(main.hot)$`},
		"Node":        {"spinner.js", nil, `^_start;.*;node::Start;.*;Builtins_JSEntry;.*(hotLoop) [^;]*$`},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			var script string
			if name == "Node" { // which may be installed where only this user can read it
				o.as = nil
				script = fmt.Sprintf(`%s --perf-basic-prof %s 0.8 & wait $!; echo $! >pid`, testenv.Program(t, "node"), testenv.NativeSource(c.source))
			} else {
				script = fmt.Sprintf("%s 0.6; rm %[1]s", o.compile(c.source, c.flags...))
			}
			stdout, stderr, status := o.finish(o.under("--frequency", "499", "--", testenv.Program(t, "bash"), "-c", script+"; times"))
			if pid, err := os.ReadFile(filepath.Join(o.home, "pid")); err == nil {
				check(t, os.Remove("/tmp/perf-"+strings.TrimSpace(string(pid))+".map"))
			}
			if status != 0 || stderr != "" {
				t.Fatalf("status %v: %s", status, stderr)
			}
			user, err := time.ParseDuration(strings.Fields(stdout)[2]) // of the shell's children
			check(t, err)
			top := o.top("--type", "cpu")
			if got := top.Total - top.function("[not sampled]").Total; !within(got, int64(user), 0.1) {
				t.Errorf("%v of CPU time was sampled, and the kernel counts %v", time.Duration(got), user)
			}
			pattern := regexp.MustCompile(c.stack)
			var hot string
			var all, inHot, whole int64
			stacks := o.stacks()
			for stack, value := range stacks {
				if all += value; pattern.MatchString(stack) {
					hot, whole = pattern.FindStringSubmatch(stack)[1], whole+value
				}
			}
			for stack, value := range stacks {
				if hot != "" && strings.Contains(stack, hot) {
					inHot += value
				}
			}
			if whole < all/2 || whole < inHot*95/100 {
				t.Errorf("%d in all, %d in the hot function, and %d of that with a whole stack:\n%v", all, inHot, whole, stacks)
			}
		})
	}
}

func TestRunRecordsHowAProgramEnds(t *testing.T) {
	o := newOperator(t)
	fate := o.compile("fate.c", "-g")
	const unmapped = "SIGSEGV: address not mapped at 0x10"
	for _, c := range []struct {
		mode                     string
		signal                   syscall.Signal
		message, function, stack string
	}{
		{"segfault", unix.SIGSEGV, unmapped, "poke", `^poke;handle_request;main;.*_start;$`},
		{"thread", unix.SIGSEGV, unmapped, "poke", `^poke;handle_request;worker;`},
		{"abort", unix.SIGABRT, "SIGABRT", "check_invariant", `;abort;.*;check_invariant;main;`},
		{"null-call", unix.SIGSEGV, "SIGSEGV: address not mapped at 0x0", "call_null", `^\[unknown\];call_null;main;`},
		{"overflow", unix.SIGSEGV, "SIGSEGV: address not mapped at 0x7", "recurse", `^(recurse;){1000}`},
		{"handler", unix.SIGABRT, unmapped, "poke", `^poke;handle_request;main;`},
		{"recover-abort", unix.SIGABRT, "SIGABRT", "check_invariant", `;check_invariant;main;`},
		{"kill", unix.SIGKILL, "", "", `^$`},
	} {
		_, stderr, status := o.finish(o.under(fate, c.mode))
		a := ask[endingAnswer](o.user, "postmortem")
		if status.Signal() != c.signal || status.CoreDump() || a.Cause != "signal" || a.Crash.Exit.Signal != unix.SignalName(c.signal) ||
			!strings.HasPrefix(a.Crash.Message, c.message) || a.Crash.Function != c.function || !regexp.MustCompile(c.stack).MatchString(a.stack()) ||
			a.Crash.Exit.OOM != "" || strings.Join(a.Crash.Exit.Stderr, "\n")+"\n" != stderr {
			t.Errorf("%s: status %v, standard error %q, and %+v", c.mode, status, stderr, a)
		}
		if a.Markers[len(a.Markers)-1].Name != "exit" {
			t.Errorf("%s: the markers are %+v", c.mode, a.Markers)
		}
		text, _ := o.run("postmortem")
		for _, want := range map[string][]string{
			"segfault": {"It was killed by SIGSEGV", unmapped, ">  poke", "fate.c:", "starting segfault"},
			"thread":   {"(worker)"},
			"handler":  {"handler ran"},
			"kill":     {"It was killed by SIGKILL", "Nothing suggests an OOM kill", "burn"},
		}[c.mode] {
			if !strings.Contains(text, want) {
				t.Errorf("%s: no %q in:\n%s", c.mode, want, text)
			}
		}
	}
	_, _, status := o.finish(o.under(fate, "exit"))
	text, _ := o.run("postmortem")
	if a := ask[endingAnswer](o.user, "postmortem"); status.ExitStatus() != 3 || a.Cause != "exit" || a.Crash.Exit.Code == nil || *a.Crash.Exit.Code != 3 ||
		!strings.Contains(text, "It exited with code 3") || !strings.Contains(text, "config is missing") {
		t.Errorf("status %v, and %+v\n%s", status, a, text)
	}
}

func TestAHandledFaultIsNoCrash(t *testing.T) {
	o := newOperator(t)
	for _, command := range [][]string{{o.compile("fate.c"), "recover"}, {o.compile("spinner.go"), "0.05"}} {
		_, _, status := o.finish(o.under(command...))
		a := ask[endingAnswer](o.user, "postmortem", "--session", "last")
		if status != 0 || a.Session.Status != "closed" || a.Session.Name != filepath.Base(command[0]) || a.Markers[len(a.Markers)-1].Text != "exited with code 0" {
			t.Errorf("%s: status %v, and %+v", command[0], status, a)
		}
	}
}

func TestRunLeavesCoreDumpsAsTheyWere(t *testing.T) {
	o := newOperator(t)
	fate := o.compile("fate.c")
	const withCores = `ulimit -c "$(ulimit -Hc)"; exec "$@"`
	_, _, alone := o.finish(o.shell(testenv.Program(t, "bash"), "-c", withCores, "-", fate, "segfault"))
	_, _, wrapped := o.finish(o.shell(testenv.Program(t, "bash"), "-c", withCores, "-", o.profstore, "run", fate, "segfault"))
	if a := ask[endingAnswer](o.user, "postmortem"); a.Crash.Exit.CoreDumped != alone.CoreDump() || wrapped.CoreDump() || a.Crash.Function != "poke" {
		t.Errorf("alone it ends with %v, run with %v, and %+v", alone, wrapped, a)
	}
}

func TestTheProgramOutlivesRun(t *testing.T) {
	o := newOperator(t)
	p := o.start(o.under(o.compile("fate.c"), "obey"))
	p.work("0.4")
	stored := func() bool {
		out, _ := o.command("profstore", "top", "--type", "samples", "--json").Output()
		return regexp.MustCompile(`"total": *(3[6-9]|4\d)\b`).Match(out)
	}
	for deadline := time.Now().Add(time.Minute); !stored(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the samples are not written while the program runs")
		}
	}
	check(t, p.run.Process.Kill())
	var info unix.Siginfo
	check(t, unix.Waitid(unix.P_PID, p.run.Process.Pid, &info, unix.WEXITED|unix.WNOWAIT, nil))
	p.work("0")
	check(t, unix.Kill(p.pid, unix.SIGUSR1))
	p.expect("got 10")
	p.work("0")
	if a := ask[endingAnswer](o.user, "postmortem"); !stored() || a.Cause != "unknown" || a.CPU.Functions[0].Name != "burn" {
		t.Errorf("%+v", a)
	}
}

func TestLostSamplesAreCounted(t *testing.T) {
	o := newOperator(t)
	cmd := o.under("--frequency", "2000", o.compile("fate.c"), "obey")
	p := o.start(cmd)
	check(t, cmd.Process.Signal(unix.SIGSTOP))
	p.work("0.4")
	check(t, errors.Join(p.input.Close(), cmd.Process.Signal(unix.SIGCONT)))
	for !strings.Contains(p.line(), "samples were lost") {
		continue
	}
	_ = cmd.Wait() // it may have had the SIGCONT
	if top := o.top(); top.function("[lost samples]").Self < top.Total/2 || !within(top.Total, 400e6, 0.2) {
		t.Errorf("%+v", top)
	}
}

func TestTheTimeOfShortProgramsIsEstimated(t *testing.T) {
	o := newOperator(t)
	stdout, _, _ := o.finish(o.under("--frequency", "49", testenv.Program(t, "bash"), "-c", "for i in {1..60}; do "+o.compile("sorter.c")+" 0.005; done; times"))
	user, err := time.ParseDuration(strings.Fields(stdout)[2])
	check(t, err)
	answer, warning := o.run("top", "--json")
	var top struct{ Total, Estimated int64 }
	if check(t, json.Unmarshal([]byte(answer), &top)); !within(top.Total, int64(user), 0.2) || top.Estimated == 0 || !strings.Contains(warning, "was sampled") {
		t.Errorf("the kernel counts %v, and top has %+v\n%s", user, top, warning)
	}
}

func TestADamagedBinaryCostsOnlyItsOwnNames(t *testing.T) {
	o := newOperator(t)
	sorter := o.compile("sorter.c")
	stat, err := os.Stat(sorter)
	check(t, errors.Join(err, os.Truncate(sorter, stat.Size()-1000))) // into its section headers
	_, stderr, status := o.finish(o.under(sorter, "0.3"))
	top := o.top()
	if status != 0 || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, "may lack names") ||
		!strings.HasPrefix(top.Functions[0].Name, "sorter+0x") || top.function("__libc_start_main").Total < top.Total*9/10 {
		t.Errorf("status %v, %s%+v", status, stderr, top)
	}
}

func TestLeakSanitizerStillWorks(t *testing.T) {
	o := newOperator(t)
	_, stderr, status := o.finish(o.under(o.compile("sorter.c", "-fsanitize=address"), "0"))
	if status != 0 || strings.Count(stderr, "LeakSanitizer") != 1 {
		t.Errorf("status %v: %s", status, stderr)
	}
}

func TestSignalsArriveOnce(t *testing.T) {
	for _, flag := range []string{"--no-ptrace=false", "--no-ptrace"} {
		t.Run(flag, func(t *testing.T) {
			o := newOperator(t)
			p := o.start(o.under(flag, o.compile("fate.c"), "obey"))
			run := p.run.Process.Pid
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
			if check(t, err); strings.Contains(string(status), "TracerPid:\t0\n") != (flag == "--no-ptrace") {
				t.Errorf("%s", status)
			}
			// run passes signals on in order, so a second SIGINT would come before the SIGUSR1.
			for _, target := range []int{run, -run} {
				check(t, unix.Kill(target, unix.SIGINT))
				p.expect("got 2")
				check(t, unix.Kill(run, unix.SIGUSR1))
				p.expect("got 10")
			}
			var info unix.Siginfo
			for range 10 {
				check(t, unix.Kill(-run, unix.SIGTSTP))
				check(t, unix.Waitid(unix.P_PID, run, &info, unix.WSTOPPED, nil))
				check(t, unix.Kill(-run, unix.SIGCONT))
				p.expect("got 18")
				check(t, unix.Kill(run, unix.SIGUSR1))
				p.expect("got 10")
			}
			check(t, unix.Kill(run, unix.SIGTERM))
			if _ = p.run.Wait(); p.run.ProcessState.Sys().(syscall.WaitStatus).Signal() != unix.SIGTERM {
				t.Errorf("run ended with %v", p.run.ProcessState)
			}
			if a := ask[endingAnswer](o.user, "postmortem", "--session", "last"); a.Session.Status != "closed" || a.Cause != "signal" || a.Markers[len(a.Markers)-1].Text != "was killed by SIGTERM" {
				t.Errorf("%+v", a)
			}
		})
	}
}

func TestATerminalIsInherited(t *testing.T) {
	o := newOperator(t)
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	defer keyboard.Close()
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(t, errors.Join(err, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)))
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	defer terminal.Close()
	cmd := o.under(o.compile("fate.c"), "obey")
	cmd.Stderr, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Credential: o.as, Setsid: true, Setctty: true, Ctty: 2}
	p := o.start(cmd)
	_, err = keyboard.WriteString("\x03")
	check(t, err)
	p.expect("got 2")
	check(t, cmd.Process.Signal(unix.SIGUSR1))
	p.expect("got 10")
	p.tell("0")
	p.expect("done, terminal 1")
	check(t, errors.Join(p.input.Close(), cmd.Wait()))
}

func TestRunPassesOnWhatItInherits(t *testing.T) {
	o := newOperator(t)
	for _, c := range []struct{ script, want string }{
		{`printf 'a\0b' | "$0" run cat`, "a\x00b"},
		{`"$0" run sh -c 'for i in 1 2 3; do echo o$i; echo e$i >&2; done' 2>&1`, "o1\ne1\no2\ne2\no3\ne3\n"},
		{`"$0" run sh -c 'seq 200000 >&2' 2>log; seq 200000 | cmp - log && echo same`, "same\n"},
		{`"$0" run sh -c 'echo extra >&3' 3>&1`, "extra\n"},
		{`"$0" run printf '%s\n' --help --store`, "--help\n--store\n"},
		{`trap '' HUP; "$0" run sh -c 'kill -HUP $$; echo alive'`, "alive\n"},
		{`LISTEN_PID=$$ WATCHDOG_PID=$$ exec "$0" run sh -c 'echo $((LISTEN_PID - $$)) $((WATCHDOG_PID - $$))'`, "0 0\n"},
		{`SYSTEMD_EXEC_PID=$$ exec "$0" run sh -c 'kill -PIPE $$; echo alive'`, "alive\n"},
		{`echo 'echo plain $1' >script; chmod +x script; "$0" run ./script text`, "plain text\n"},
		{`PROFSTORE_MAX_SIZE=huge "$0" run echo ran 2>log; grep -c 'is not recorded: "huge"' log`, "ran\n1\n"},
		{`"$0" run --max-size huge echo ran; echo $?`, "2\n"},
		{`"$0" run sh -c 'yes >&2' 2>&1 >/dev/null | head -1; echo ${PIPESTATUS[0]}`, "y\n141\n"},
		{`mkfifo go; "$0" run sh -c '(read x <go; echo late >&2) &' 2>&1 | cat & "$0" version >/dev/null; echo >go; wait`, "late\n"},
		{`"$0" run ./missing; echo $?; "$0" run /; echo $?`, "127\n126\n"},
		{`"$0" run --store /proc/none sh -c 'echo ran; exit 4' 2>log; echo $?; grep -c 'runs on, but is not recorded' log; wc -l <log`, "ran\n4\n1\n1\n"},
	} {
		if stdout, stderr, _ := o.finish(o.shell(testenv.Program(t, "bash"), "-c", c.script, o.profstore)); stdout != c.want {
			t.Errorf("%s\nprinted %q, want %q\n%s", c.script, stdout, c.want, stderr)
		}
	}
}

func TestRunRecordsTheRestWhereTheKernelRefuses(t *testing.T) {
	o := newOperator(t)
	_, stderr, status := o.finish(o.shell(o.compile("deny.c"), o.profstore, "run", o.compile("fate.c"), "segfault"))
	a := ask[endingAnswer](o.user, "postmortem")
	if status.Signal() != unix.SIGSEGV || a.Crash.Exit.Signal != "SIGSEGV" || !slices.Equal(a.Crash.Exit.Stderr, []string{"starting segfault"}) ||
		strings.Count(stderr, "kernel.perf_event_paranoid") != 1 || strings.Count(stderr, "ptrace_scope") != 1 {
		t.Errorf("status %v, %+v\n%s", status, a, stderr)
	}
}

func TestRunCountsWhatTheProgramUses(t *testing.T) {
	o := newOperator(t)
	o.finish(o.under("sh", "-c", "head -c 3000000 /dev/zero >file; "+o.compile("sorter.c")+" 0.2"))
	last := map[string]int64{}
	stdout, _ := o.run("counters", "--json")
	for _, m := range regexp.MustCompile(`(?s)"name": *"(\w+)".*?"value": *([\d.e+]+)`).FindAllStringSubmatch(stdout, -1) {
		var value float64
		_, err := fmt.Sscan(m[2], &value)
		check(t, err)
		last[m[1]] = int64(value)
	}
	if last["io_written"] != 3000000 || !within(last["cpu_user"]+last["cpu_system"], 230e6, 0.3) {
		t.Errorf("%v", last)
	}
}

func TestAGoProgramWithTheRecorderTellsOneStory(t *testing.T) {
	o := newOperator(t)
	o.as = nil // the program is this test's
	doomed := testenv.Program(t, "doomed")
	_, _, status := o.finish(o.under(doomed, o.store(), "overflow"))
	a := ask[endingAnswer](o.user, "postmortem")
	if status.ExitStatus() != 2 || a.Session.Name != "doomed" || a.Cause != "fatal_error" || !strings.HasPrefix(a.Crash.Message, "fatal error: stack overflow") ||
		!strings.HasSuffix(a.Crash.Function, "recurseForever") || a.Crash.Exit.Code == nil || *a.Crash.Exit.Code != 2 {
		t.Errorf("status %v, and %+v", status, a)
	}

	cmd := o.under("--name", "outer", doomed, o.store(), "spin")
	check(t, cmd.Start())
	type labelled struct {
		Labels struct {
			PID int `json:",string"`
		}
		Profiles int
	}
	var inner []labelled
	for deadline := time.Now().Add(time.Minute); len(inner) == 0 || inner[0].Profiles < 3; time.Sleep(100 * time.Millisecond) {
		if inner = ask[[]labelled](o.user, "sessions", "--status", "live", "--name", "doomed"); time.Now().After(deadline) {
			t.Fatal("no profile")
		}
	}
	check(t, syscall.Kill(inner[0].Labels.PID, syscall.SIGKILL))
	_ = cmd.Wait() // it is killed too
	if a = ask[endingAnswer](o.user, "postmortem"); a.Session.Name != "doomed" || a.Crash.Exit.Signal != "SIGKILL" {
		t.Errorf("%+v", a)
	}
	if sessions := ask[[]struct{ Samples int }](o.user, "sessions"); len(sessions) != 2 || sessions[0].Samples+sessions[1].Samples != 0 {
		t.Errorf("want only the recorder's two sessions, and have %+v", sessions)
	}
}

func TestAGoProgramsExitCodeIsKeptHoweverItEnds(t *testing.T) {
	for how, want := range map[string]string{"os.Exit": "[crashed]", "recorder.Exit": "[closed]", "Stop, then os.Exit": "[closed crashed]"} {
		t.Run(how, func(t *testing.T) {
			o := newOperator(t)
			o.as = nil
			o.finish(o.under("--name", "outer", testenv.Program(t, "doomed"), o.store(), how))
			var statuses []string
			for _, s := range ask[[]sessionAnswer](o.user, "sessions", "--name", "doomed") {
				statuses = append(statuses, s.Status)
			}
			if text, _ := o.run("postmortem", "--session", "last"); fmt.Sprint(statuses) != want || !strings.Contains(text, "code 3") {
				t.Errorf("the sessions are %v, want %s\n%s", statuses, want, text)
			}
		})
	}
}

func TestAGoProgramWithoutTheRecorderKeepsItsPanic(t *testing.T) {
	o := newOperator(t)
	o.finish(o.under(o.compile("spinner.go"))) // it lacks its argument
	if a := ask[endingAnswer](o.user, "postmortem"); a.Cause != "panic" || a.Crash.Function != "main.main" || !strings.Contains(a.Crash.Message, "index out of range") {
		t.Errorf("%+v", a)
	}
}
