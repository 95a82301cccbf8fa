package perf_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
	"github.com/profstore/profstore/internal/formats/perf"
	"github.com/profstore/profstore/store"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func parse(t *testing.T, text string) formats.Content {
	t.Helper()
	if !perf.Recognise([]byte(text)) {
		t.Errorf("%q is not recognised", text)
	}
	c, err := perf.Parse([]byte(text), formats.Source{Time: start})
	if err == nil {
		err = c.Timeline.Check()
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// stackOf returns the names, root first, with ">" before those that were inlined.
func stackOf(s store.TimedSample) string {
	var frames []string
	for stack := s.Stack; stack != nil; stack = stack.Caller {
		names := stack.Frame.Names()
		slices.Reverse(names)
		frames = append(frames, strings.Join(names, ">"))
	}
	slices.Reverse(frames)
	return strings.Join(frames, ";")
}

// describe returns "NAME|PID/TID|VALUES|STACK" for each sample.
func describe(c formats.Content) string {
	var samples []string
	for _, s := range c.Timeline.Samples {
		var thread store.Thread
		if s.Thread != nil {
			thread = *s.Thread
		}
		samples = append(samples, fmt.Sprintf("%s|%d/%d|%d|%s", thread.Name, thread.PID, thread.ID, s.Values, stackOf(s)))
	}
	return strings.Join(samples, "\n")
}

const (
	callChain = "\n\t            11b6 f+0x1d (/bin/app)\n\t           891f5 main+0x305 (/bin/app)\n\n"
	place     = "     55d15ca081bc f+0x23 (/bin/app)\n"
)

func TestEveryFieldSetWithEveryThreadName(t *testing.T) {
	for fields, want := range map[string]string{
		" 28071 12215.169613:     250000 cpu-clock:ppp: ":                                   "0/28071|[1 250000]",
		"    70/71    [003]    15.169613123:     250000   cpu-clock: ":                      "70/71|[1 250000]",
		"    71 [001] K     12224.478092:          7 cpu_core/cycles/u: ":                   "0/71|[1 7]",
		"    71 2026-12-25 16:07:12.501615 12231.159961:     250000 cycles: ":               "0/71|[1 250000]",
		"    71 12215.169613: cycles: ":                                                     "0/71|[1]",
		"    71 12215.169613: ":                                                             "0/71|[1]",
		"    71 [000] 12228.032916: sched:sched_switch: prev_comm=x y ==> 1.500: ":          "0/71|[1]",
		"    71 12226.731838:          1 page-faults:     55ed8ac8c048 data+0x0 (/bin/app)": "0/71|[1 1]",
		"    -1/-1    [000] 12215.169613:     250000 cycles: ":                              "-1/-1|[1 250000]",
		"    71     250000 cycles: ":                                                        "0/71|[1 250000]",
		"    71     250000 ":                                                                "0/71|[1 250000]",
		"    70/71    ":                                                                     "70/71|[1]",
	} {
		for _, name := range []string{"app", "my worker", "io: [3] 4/5", "12 34", "#hash 1", "a 1.000000: b:", "", "dead", "x (y)", ":71", "wörk\xc3"} {
			if name == "a 1.000000: b:" && !strings.Contains(fields, ".") {
				continue // with no real time beside it, it is one
			}
			for text, stack := range map[string]string{name + fields + callChain: "main;f", fmt.Sprintf("%16s", name) + fields + place: "f"} {
				c := parse(t, text)
				if got := describe(c); got != name+"|"+want+"|"+stack || len(c.Warnings) > 0 {
					t.Errorf("%q gave %s %q", text, got, c.Warnings)
				}
			}
		}
	}
}

func TestUnusualTexts(t *testing.T) {
	const head = "app     7     1.000000:          5 cycles: "
	for name, c := range map[string]struct{ text, want, warning string }{
		"only frames":  {"\n\t            11b6 f\n\t           891f5 main\n\n\n\t            11b6 g\n", "|0/0|[1]|main;f\n|0/0|[1]|g", ""},
		"only places":  {"     55d15ca081bc add\n ffffffff8172c2a5 free\n", "|0/0|[1]|add\n|0/0|[1]|free", ""},
		"no thread ID": {"pool 7     1.000000: " + callChain + "app     1.000001: " + callChain, "pool 7|0/0|[1]|main;f\napp|0/0|[1]|main;f", ""},
		"no frames":    {head + "\n\n" + head + "\n", "app|0/7|[1 5]|\napp|0/7|[1 5]|", ""},
		"no padding":   {"my app 7 1.000000: 5 cycles:\n 11b6 f (/bin/app)\nmy app 7 1.000001: 5 cycles: 11b6 g (/bin/app)", "my app|0/7|[1 5]|f\nmy app|0/7|[1 5]|g", ""},
		"simpleperf": {
			"UI thread\t25122 [007] 115539.936601:\t\t1000 task-clock:u:\n        b3cea6c4\tLock::unlock(int) const (/system/lib/libc.so)\n",
			"UI thread|0/25122|[1 1000]|Lock::unlock(int) const", "",
		},
		"inlined": {
			head + "\n\t11d4 in+0x3b (inlined)\n\t11d4 f+0x3b (/a)\n\t126e alias+0x1 (inlined)\n\t1300 main (/a)\n",
			"app|0/7|[1 5]|main;alias;f>in", "",
		},
		"other records and details": {
			"swapper     0     0.000000: PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x13fbb20) @ 0]: x [kernel]\nPERF_RECORD_FINISHED_ROUND\n" +
				head + callChain + "|8        x++;\n ilen: 2 insn: 0f 05\n",
			"app|0/7|[1 5]|main;f", "",
		},
		"frames with no indentation": {head + "\n11b6 f (/bin/app)\n891f5 main (/bin/app)\n\n", "app|0/7|[1 5]|main;f", ""},
		"spaces and no time": {
			"app 7 cycles:\n    11b6 f (/bin/app)\n    891f5 main (/bin/app)\n\ndead 8 cycles:\n    11b6 g (/bin/app)\n", "app|0/7|[1]|main;f\ndead|0/8|[1]|g", "",
		},
		"a switch comes first": {"app     7     0.900000: PERF_RECORD_SWITCH IN\n" + head + callChain, "app|0/7|[1 5]|main;f", ""},
		"inlined Java": {
			head + "\n\t11d4 a.Cart::sum->a.Item::price (/tmp/perf-7.map)\n\t11e4 ns::Ptr::operator->() (/a)\n", "app|0/7|[1 5]|ns::Ptr::operator->();a.Cart::sum>a.Item::price", "",
		},
		"lost samples": {
			head + callChain + "app     7     1.000001: PERF_RECORD_LOST lost 3", "app|0/7|[1 5]|main;f",
			`perf tells in 1 line that it lost samples (line 5: "app     7     1.000001: PERF_RECORD_LOST lost 3")`,
		},
		"messages and a lost head": {
			"Failed to open /a\n\t            11b6 g (/a)\n\n" + head + callChain + head + callChain, "app|0/7|[1 5]|main;f\napp|0/7|[1 5]|main;f",
			`skipped 2 lines of no sample (the first is line 1: "Failed to open /a")`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, text := range []string{c.text, strings.ReplaceAll(c.text, "\n", "\r\n")} {
				if got := parse(t, text); describe(got) != c.want || strings.Join(got.Warnings, "\n") != c.warning {
					t.Errorf("got\n%s\nand the warnings %q", describe(got), got.Warnings)
				}
			}
		})
	}
}

func TestSymbolsAndBinariesStayIntact(t *testing.T) {
	for text, want := range map[string]string{
		"java.lang.String.hashCode ([JIT app cache])":                 "java.lang.String.hashCode|[JIT app cache]",
		"add+0x3b (/tmp/c prog (v2))":                                 "add|/tmp/c prog (v2)",
		"f+0x3b (/bin/app (deleted))":                                 "f|/bin/app (deleted)",
		"f+0x3b (/bin/app+0x11d4) ilen: 0":                            "f|/bin/app",
		"f (app)":                                                     "f|app",
		"std::function<void (int)>::operator() (/a)":                  "std::function<void (int)>::operator()|/a",
		"std::function<void (int)>::operator()":                       "std::function<void (int)>::operator()|",
		"net/http.(*conn).serve+0x5 (/a)":                             "net/http.(*conn).serve|/a",
		"JS:^run node:internal/main:3:27+0x223 (/tmp/perf-1.map)":     "JS:^run node:internal/main:3:27|/tmp/perf-1.map",
		"[unknown] (/lib/libc.so.6)":                                  "libc.so.6+0x11d4|/lib/libc.so.6",
		"[unknown] ([unknown])":                                       "[unknown]|",
		"(/lib/libc.so.6)":                                            "libc.so.6+0x11d4|/lib/libc.so.6",
		"_ZNK2ns3BoxIiEclEiPFviE+0x4 (/a)":                            "ns::Box<int>::operator()|/a",
		"_Znwm@plt+0x0 (/a)":                                          "operator new@plt|/a",
		"_Zebra (/a)":                                                 "_Zebra|/a",
		"_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.7 (/a)": "core::ptr::drop_in_place|/a",
		"core::ptr::drop$LT$r..W$GT$::h0123456789abcdef+0x1 (/a)":     "core::ptr::drop<r::W>|/a",
		"_RNvCs8K9WJNlS7Dz_5trace4main (/a)":                          "trace::main|/a",
	} {
		f := parse(t, "my worker 7 1.000000: 1 cycles:\n\t            11d4 "+text).Timeline.Samples[0].Stack.Frame
		got := f.Names()[0] + "|"
		if f.Mapping != nil {
			got += f.Mapping.File
		}
		if got != want {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func TestSourceLinesAndMangledNamesAreKept(t *testing.T) {
	c := parse(t, "app 7 1.000000: 1 cycles:\n\t11d4 in+0x3b\n  a.h:8 (inlined)\n\t11d4 _Z1fv+0x3b (/bin/app)\n  a.c:9\n\t891f4 start (/lib/libc.so.6)\n  libc.so.6[891f4]\n")
	want := []store.Line{{Function: "in", File: "a.h", Line: 8}, {Function: "f", SystemName: "_Z1fv", File: "a.c", Line: 9}}
	if got := c.Timeline.Samples[0].Stack.Frame.Lines; !slices.Equal(got, want) || len(c.Warnings) > 0 || c.Program != "app" {
		t.Errorf("got %+v of %q, and the warnings %q", got, c.Program, c.Warnings)
	}
}

func TestCountsAndPeriodsAreBothKept(t *testing.T) {
	for events, want := range map[string]string{
		"1 cycles,99 cycles":                    "cpu cycles [samples/count cycles/count] [1 1] [1 99]",
		"4 page-faults,250 cpu-clock:u":         "cpu cpu-clock:u [samples/count cpu-clock:u/nanoseconds page-faults/count] [1 0 4] [1 250 0]",
		"4 page-faults":                         "page-faults page-faults [samples/count page-faults/count] [1 4]",
		"cycles,sched:sched_switch":             "cpu cycles [samples/count cycles/count sched:sched_switch/count] [1 1 0] [1 0 1]",
		"2 cpu_core/cycles/,3 cpu_atom/cycles/": "cpu samples [samples/count cpu_core/cycles//count cpu_atom/cycles//count] [1 2 0] [1 0 3]",
	} {
		var text, values string
		for event := range strings.SplitSeq(events, ",") {
			text += "app 7 1.000000: " + event + ":" + callChain
		}
		samples := parse(t, text).Timeline.Samples
		for _, s := range samples {
			values += fmt.Sprint(" ", s.Values)
		}
		if s := samples[0].Sampling; fmt.Sprintf("%s %s %v%s", s.Kind, s.DefaultType, s.Types, values) != want {
			t.Errorf("%s gave %+v and%s", events, s, values)
		}
	}
}

func TestHundredsOfEventsAreStillToldApartByLabel(t *testing.T) {
	var text strings.Builder
	for i := range 300 {
		fmt.Fprintf(&text, "app 7 [002] 1.000000: syscalls:sys_enter_%d: fd: 0x1\n", i)
	}
	c := parse(t, text.String())
	want := []store.Label{{Key: "cpu", Numeric: true, Number: 2}, {Key: "event", Value: "syscalls:sys_enter_299"}}
	if last := c.Timeline.Samples[299]; !slices.Equal(last.Labels, want) || last.Values[0] != 1 || !strings.Contains(fmt.Sprint(c.Warnings), "285 events") {
		t.Errorf("got %+v and the warnings %q", last, c.Warnings)
	}
}

func TestTimes(t *testing.T) {
	const reference = "# reference time: 2001-09-09 03:46:40.000000 = 1000000000.000000 (TOD) = 50.000000000 (monotonic)\n"
	for name, c := range map[string]struct {
		header, first, second string
		want                  time.Time // of the second, which is 1.5 ms earlier
	}{
		"since boot":     {"", "60.0015", "60.000000000", start},
		"reference time": {reference, "60.001500", "60.000000", time.Unix(1e9+10, 0)},
		"relative":       {reference, "0.001500", "0.000000", start},
		"real time":      {"", "1700000000.001500", "1700000000.000000", time.Unix(17e8, 0)},
	} {
		s := parse(t, c.header+"app 7 "+c.first+": cycles:"+callChain+"app 7 "+c.second+": cycles:"+callChain).Timeline.Samples
		if !s[1].Time.Equal(c.want) || s[0].Time.Sub(s[1].Time) != 1500*time.Microsecond {
			t.Errorf("%s: got %v and %v", name, s[0].Time, s[1].Time)
		}
	}
}

func TestDeltaTimesAddUp(t *testing.T) {
	for times, want := range map[string]time.Duration{
		"0.000000 0.001000 0.001000 0.001000": 3 * time.Millisecond,
		"0.000000 0.001002 0.000998 0.001000": 3 * time.Millisecond,
		"0.000000 0.001000 0.002000 0.004000": 4 * time.Millisecond, // --reltime
	} {
		var text string
		for reading := range strings.FieldsSeq(times) {
			text += "app 7 " + reading + ": cycles:" + callChain
		}
		if got := parse(t, text).Timeline.Samples[3].Time.Sub(start); got != want {
			t.Errorf("%s ends after %v", times, got)
		}
	}
}

func TestOtherTextsAreNotRecognised(t *testing.T) {
	for _, text := range []string{"", "main;f 12\n", "main;f                        12\n", "# notes\n", "[  12.345678] usb 1-1: new device\n", "\tadd eax, 1\n\tdec ebx\n", "took 1.500: far too long\n"} {
		if perf.Recognise([]byte(text)) {
			t.Errorf("%q is recognised", text)
		}
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	var events strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&events, "a 7 1.000000: e%d:\n", i)
	}
	for text, want := range map[string]error{
		"a 7 1.000000: 9223372036854775808 cycles:":                             store.ErrOverflow,
		"a 7 1.000000: cycles:" + strings.Repeat("\n\t1 f", formats.MaxDepth+1): store.ErrTooLarge,
		events.String(): store.ErrTooLarge,
	} {
		if _, err := perf.Parse([]byte(text), formats.Source{Time: start}); !errors.Is(err, want) {
			t.Errorf("%.40q: got %v", text, err)
		}
	}
}

func TestTooManySamplesAreRefusedBeforeAnyIsRead(t *testing.T) {
	formattest.Large(t)
	formattest.Format{Parse: perf.Parse}.Refuses(t, strings.Repeat("\t1 f\n\n", formats.MaxEvents+1), "limit of 5000000 samples")
}

func FuzzParse(f *testing.F) {
	f.Add("# reference time: x = 1000000000.000000 (TOD) = 50.000000 (m)\na b 7/8 [001] K 60.000001: 5 cycles:u:\n\t11d4 _ZN1a1bEv+0x3b\n  a.h:8 (inlined)\n\t11d4 _RNvC1a1b (/a (b))\n")
	f.Add("             app     7     250000 cpu-clock: " + place + "app 7 2026-12-25 16:07:12.501615" + callChain)
	f.Fuzz(func(t *testing.T, text string) {
		perf.Recognise([]byte(text))
		c, err := perf.Parse([]byte(text), formats.Source{Time: start})
		if err != nil {
			return
		}
		for i := range c.Timeline.Samples {
			c.Timeline.Samples[i].Time = start // any may be out of range
		}
		if err := c.Timeline.Check(); err != nil || c.Timeline.Len() == 0 {
			t.Errorf("%d samples: %v", c.Timeline.Len(), err)
		}
	})
}
