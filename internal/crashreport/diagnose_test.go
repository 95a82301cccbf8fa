package crashreport

import (
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/store/model"
)

func diagnose(report string) model.Ending {
	return Diagnose(Evidence{Name: "api", Report: report, Moments: func() *Moments { return &Moments{} }})
}

func panicIn(message string, functions ...string) string {
	return "panic: " + message + "\n" + goroutine("goroutine 7 [running]", functions...)
}

// vendored moves the functions of example.com/lib to the module cache.
func vendored(report string) string {
	lines := strings.Split(report, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "example.com/lib") {
			lines[i+1] = "\t/go/pkg/mod/example.com/lib@v1.2.3/lib.go:7"
		}
	}
	return strings.Join(lines, "\n")
}

func faultIn(signal, address string, functions ...string) string {
	f := &ending.Fault{Signal: signal, Address: address, Thread: "worker"}
	for _, function := range functions {
		binary, name, _ := strings.Cut(function, " ")
		f.Stack = append(f.Stack, Frame{Function: name, Binary: binary})
	}
	return (&ending.Ending{Signal: signal, Fault: f}).Report("")
}

func exitWith(code int, stderr ...string) string {
	return (&ending.Ending{Code: &code, Stderr: stderr}).Report("")
}

func overflowIn(top []string, cycle ...string) string {
	for range 40 {
		top = append(top, cycle...)
	}
	return goroutine("runtime stack", "runtime.throw", "runtime.newstack") + goroutine("goroutine 1 [running]", append(top, "main.main")...)
}

func TestEachCauseHasOneSignatureOfItsOwn(t *testing.T) {
	mapFault := goroutine("goroutine 20 [running]", "internal/runtime/maps.fatal", "main.count")
	causes := [][]string{
		{panicIn("runtime error: index out of range [5] with length 3", "main.a", "main.main"), panicIn("runtime error: index out of range [-1]", "main.a", "main.main")},
		{panicIn("runtime error: integer divide by zero", "main.a", "main.main"), panicIn("runtime error: integer divide by zero [recovered, repanicked]", "main.cleanUp", "panic", "main.a", "main.main")},
		{panicIn("no user alice", "main.a", "main.main"), panicIn(`no user "b b" at 0xc0001`, "main.a", "main.main")},
		{panicIn("alice: not found", "main.a", "main.main"), panicIn("42", "main.a", "main.main"), panicIn("bob", "main.a", "main.main")},
		{panicIn("runtime error: integer divide by zero", "main.a", "main.main.func2"), panicIn("runtime error: integer divide by zero", "main.a", "main.main.func3.1")},
		{panicIn("runtime error: integer divide by zero", "main.main.func2", "main.main")},
		{panicIn("runtime error: integer divide by zero", "main.main.func3", "main.main")},
		{panicIn("x y", "main.must", "main.main.func1")},
		{panicIn("x y", "main.must", "main.main.func2")},
		{panicIn("out of stock", "main.a", "main.main")},
		{panicIn("x y", "strings.Repeat", "main.a", "main.serve"), panicIn("x y", "strings.grow", "strings.Repeat", "main.a", "main.serve", "main.newWrapper")},
		{panicIn("x y", "strings.Repeat", "main.b", "main.serve")},
		{panicIn("x y", "main.must", "main.a")},
		{panicIn("x y", "main.must", "main.b")},
		{panicIn("x y", "main.main.func1")},
		{panicIn("x y", "main.main.func2")},
		{panicIn("x y", "shop/util.fail", "shop/util.check", "shop/util.Must", "shop/cart.Add"), panicIn("x y", "shop/v2/util.fail", "shop/v2/util.check", "shop/v2/cart.Add")},
		{panicIn("x y", "shop/util.fail", "shop/util.check", "shop/util.Must", "shop/cart.Drop")},
		{vendored(panicIn("x y", "example.com/lib.a", "example.com/lib/x.b", "example.com/lib.C", "main.a")), vendored(panicIn("x y", "example.com/lib.a", "example.com/lib.C", "main.a"))},
		{vendored(panicIn("x y", "example.com/lib.a", "example.com/lib/x.b", "example.com/lib.C", "main.b"))},
		{mapFault, (&ending.Ending{Code: new(2)}).Report("fatal error: concurrent map writes\n" + mapFault)},
		{overflowIn(nil, "main.a", "main.b"), overflowIn([]string{"strconv.Itoa", "main.leaf"}, "main.b", "main.a")},
		{overflowIn(nil, "main.a", "main.c")},
		{faultIn("SIGSEGV", "0x10", "libc.so.6 __strlen_avx2", "app greet", "app main"), faultIn("SIGSEGV", "0x0", "libc.so.6 __strlen_evex", "app greet", "app main")},
		{faultIn("SIGSEGV", "0x10", "libc.so.6 __strlen_avx2", "app parse", "app main")},
		{faultIn("SIGABRT", "", "libc.so.6 abort", "app greet", "app main")},
		{faultIn("SIGSEGV", "0x1", "app app+0x1200", "libc.so.6 __libc_start_main"), faultIn("SIGSEGV", "0x2", "app app+0x1200", "libc.so.6 __libc_start_main")},
		{faultIn("SIGSEGV", "0x1", "app app+0x3400", "libc.so.6 __libc_start_main")},
		{exitWith(1, "KeyError: 'a'"), exitWith(1, "listening", "KeyError: 'b'", "    at onError (a.js:1)", "", "Node.js v20")},
		{exitWith(1, "ValueError: 1")},
		{exitWith(1), exitWith(1, "listening on 8080")},
		{exitWith(2)},
		{(&ending.Ending{Signal: "SIGKILL"}).Report("")},
		{(&ending.Ending{Signal: "SIGKILL", OOM: ending.OOMKnown}).Report(""), (&ending.Ending{Signal: "SIGKILL", OOM: ending.OOMLikely}).Report("")},
		{""},
	}
	owners := map[string]int{}
	for i, reports := range causes {
		signature := diagnose(reports[0]).Signature
		if other, taken := owners[signature]; taken || signature == "" {
			t.Errorf("these have the signature %q:\n%s\n%s", signature, causes[other][0], reports[0])
		}
		owners[signature] = i
		for _, report := range reports[1:] {
			if diagnose(report).Signature != signature {
				t.Errorf("these differ:\n%s\n%s", reports[0], report)
			}
		}
	}
	for _, clean := range []string{exitWith(0, "error: none"), (&ending.Ending{Signal: "SIGTERM"}).Report("")} {
		if e := diagnose(clean); e.IsCrash() {
			t.Errorf("got %+v", e)
		}
	}
}

func TestAnAbortIsNamedByWhatItPrinted(t *testing.T) {
	abort := &ending.Ending{Signal: "SIGABRT", Stderr: []string{"up", "free(): double free"}, Fault: &ending.Fault{Signal: "SIGABRT", Stack: Stack{{Function: "drop"}}}}
	if e := diagnose(abort.Report("")); e.Title != "SIGABRT: free(): double free" {
		t.Errorf("got %+v", e)
	}
	abort.Stderr = []string{"terminate called after throwing an instance of 'std::out_of_range'", "  what():  map::at"}
	if e := diagnose(abort.Report("")); e.Title != "SIGABRT: uncaught std::out_of_range: map::at" {
		t.Errorf("got %+v", e)
	}
}

func TestAKilledImportIsNotTakenForItsService(t *testing.T) {
	if e := Diagnose(Evidence{Name: "api", Imported: true}); e.Title != "import cut short" || e.Signature == diagnose("").Signature {
		t.Errorf("got %+v", e)
	}
}

func TestAShortenedReportKeepsItsCause(t *testing.T) {
	deep := []string{"app greet"}
	for range 500 {
		deep = append(deep, "app "+strings.Repeat("f", len(deep)%40+1))
	}
	for _, report := range []string{faultIn("SIGSEGV", "0x1", deep...), panicIn("boom", deep...)} {
		short := Shorten(report, 2<<10)
		if got, want := Parse(short), Parse(report); len(short) > 2<<10 || got.Cause != want.Cause || got.Stack[0] != want.Stack[0] {
			t.Errorf("got:\n%s", short)
		}
	}
}

func FuzzDiagnose(f *testing.F) {
	f.Add(overflowIn(nil, "main.a"))
	f.Add(faultIn("SIGSEGV", "0x1", "app a"))
	f.Add("SIGQUIT: quit\n" + goroutine("goroutine 1 [select]", "sync.(*Mutex).Lock", "main.a"))
	f.Fuzz(func(t *testing.T, report string) {
		if e := diagnose(report); e.Title == "" || len(e.Title) > 210 || len(Shorten(report, 100)) > 100 {
			t.Errorf("got %+v", e)
		}
	})
}

func TestTitlesSayWhatHappened(t *testing.T) {
	for want, report := range map[string]string{
		"fatal error: unlocking an unlocked mutex": goroutine("goroutine 1 [running]", "sync.fatal", "sync.(*RWMutex).Unlock", "main.main"),
		"fatal error: a fault at a wild address":   "[signal SIGSEGV: segmentation violation code=0x1]\n" + goroutine("goroutine 1 [running]", "runtime.throw", "runtime.sigpanic", "main.main"),
		"panic: boom":                              panicIn("boom [recovered, repanicked]", "main.a"),
	} {
		if got := diagnose(report).Title; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
