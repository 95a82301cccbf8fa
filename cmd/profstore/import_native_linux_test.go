package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

// perf runs perf in the operator's home, and returns what it prints.
func (o operator) perf(args ...string) string {
	o.Helper()
	stdout, stderr, status := o.finish(o.shell(testenv.Program(o.T, "perf"), args...))
	if status != 0 {
		o.Fatalf("perf %s: %s", args, stderr)
	}
	return stdout
}

// record returns the path of a new perf.data.
func (o operator) record(args ...string) string {
	o.Helper()
	path := filepath.Join(o.home, "perf.data")
	o.perf(append([]string{"record", "--no-buildid-cache", "--no-bpf-event", "--user-callchains", "-e", "cpu-clock:u", "-F", "499", "-o", path}, args...)...)
	return path
}

func TestPerfDataAgreesWithPerfReport(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source, compile, record, hot, caller string
	}{
		"dwarf":          {"sorter.c", "-fomit-frame-pointer", "--call-graph dwarf", "compare", "main"},
		"frame pointers": {"threads.cc", "-fno-omit-frame-pointer", "-g", "engine::Worker<long>::grind", ""},
		"compressed":     {"threads.cc", "-g", "-z --call-graph dwarf", "engine::Worker<long>::grind", "engine::serve"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			path := o.record(append(strings.Fields(c.record), o.compile(c.source, c.compile), "0.3")...)
			if _, stderr := o.run("import", path); stderr != "" {
				t.Error(stderr)
			}
			top := o.top("--type", "samples")
			report := o.perf("report", "-i", path, "--stdio", "--no-children", "--no-inline", "-g", "none", "-F", "sample,dso,sym")
			var total int64
			for _, row := range regexp.MustCompile(`(?m)^ +(\d+) +(\S+) +\[.\] (.*?) *$`).FindAllStringSubmatch(report, -1) {
				want, _ := strconv.ParseInt(row[1], 10, 64)
				// perf credits an inlined call to its caller, and only the libraries have those here.
				if total += want; strings.HasPrefix(c.source, row[2]) && !strings.Contains(row[3], "plt") && top.function(row[3]).Self != want {
					t.Errorf("%s has %d samples, and %d for perf", row[3], top.function(row[3]).Self, want)
				}
			}
			if hot := top.function(c.hot).Self; top.Total != total || hot < total/2 || c.caller != "" && top.function(c.caller).Total < hot {
				t.Errorf("%+v\n%s", top, report)
			}
			// perf script prints the chains that perf finds.
			script := o.perf("script", "-i", path, "--no-inline", "-F", "ip,sym")
			for _, caller := range []string{"sort_numbers", "engine::serve", "start_thread"} {
				if got, want := top.function(caller).Total, int64(strings.Count(script, " "+caller+"\n")); got != want {
					t.Errorf("%s is in %d stacks, and in %d for perf", caller, got, want)
				}
			}
		})
	}
}

func TestPerfDataOfAChangedBinaryHasNoWrongNames(t *testing.T) {
	o := newOperator(t)
	sorter := o.compile("sorter.c")
	whole := o.record("--call-graph", "dwarf", sorter, "0.2")
	data, err := os.ReadFile(whole)
	cut := whole + ".cut" // which has lost the build IDs
	check(t, errors.Join(err, os.WriteFile(cut, data[:len(data)/2], 0o600)))
	if _, stderr := o.run("import", cut); !strings.Contains(stderr, "truncated") || o.top().function("compare").Self == 0 {
		t.Errorf("%s%+v", stderr, o.top())
	}
	check(t, os.Rename(sorter, sorter+".old"))
	o.compile("sorter.c", "-Dcompare=wrong")
	for path, why := range map[string]string{whole: "its build ID was", cut: "has been replaced"} {
		_, stderr := o.run("import", path)
		if top := o.top("--session", "last"); !strings.Contains(stderr, why) || !strings.HasPrefix(top.Functions[0].Name, "sorter+0x") || top.function("wrong").Total > 0 {
			t.Errorf("%s%+v", stderr, top)
		}
	}
	if _, stderr := o.run("import", whole, "--binary", sorter+".old"); stderr != "" || o.top("--session", "last").Functions[0].Name != "compare" {
		t.Errorf("%s%+v", stderr, o.top("--session", "last"))
	}
}

func TestPerfsPipeIsStoredAsItArrives(t *testing.T) {
	o := newOperator(t)
	stream := o.perf("record", "--no-bpf-event", "--user-callchains", "-e", "cpu-clock:u", "-F", "499", "--call-graph", "dwarf", "-o", "-", o.compile("sorter.c"), "0.5")
	cmd := o.command("profstore", "import", "-")
	input, err := cmd.StdinPipe()
	check(t, errors.Join(err, cmd.Start()))
	_, err = io.WriteString(input, stream[:len(stream)*3/4])
	check(t, err)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if out, _ := o.command("profstore", "top").Output(); strings.Contains(string(out), "sort_numbers") {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("nothing is stored while the pipe is open")
		}
	}
	check(t, cmd.Process.Signal(os.Interrupt)) // at which perf writes the rest
	_, err = io.WriteString(input, stream[len(stream)*3/4:])
	check(t, errors.Join(err, input.Close(), cmd.Wait()))
	if top := o.top("--type", "cpu"); !within(top.Total, 500e6, 0.15) {
		t.Errorf("%+v", top)
	}
}

func TestAProfileOfAddressesIsNamedAtImport(t *testing.T) {
	o := newOperator(t)
	if found, _ := filepath.Glob("/usr/lib/*/libprofiler.so"); found == nil {
		testenv.Missing(t, "gperftools")
	}
	sorter, path := o.compile("sorter.c", "-Wl,--no-as-needed", "-lprofiler"), filepath.Join(o.home, "cpu.prof")
	o.finish(o.shell("env", "CPUPROFILE="+path, sorter, "0.3"))
	hottest := func(flags ...string) string {
		_, stderr := o.run(append([]string{"import", path}, flags...)...)
		return o.top("--session", "last").Functions[0].Name + "\n" + stderr
	}
	inPlace := hottest()
	check(t, os.Rename(sorter, sorter+".moved"))
	if gone, named := hottest(), hottest("--binary", sorter+".moved"); inPlace != "compare\n" || named != inPlace ||
		!strings.HasPrefix(gone, "sorter+0x") || !strings.Contains(gone, "has addresses and no names") {
		t.Errorf("in place: %s\ngone: %s\nnamed: %s", inPlace, gone, named)
	}
}
