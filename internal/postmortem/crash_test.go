package postmortem

import (
	"strings"
	"testing"

	"github.com/profstore/profstore/store"
)

// goroutine writes a stack as the runtime does.
func goroutine(heading string, functions ...string) string {
	text := "\n" + heading + ":\n"
	for _, f := range functions {
		text += f + "({0x1?, 0x2}, ...)\n\t/src/file.go:12 +0x1d\n"
	}
	return text
}

func TestCrashReports(t *testing.T) {
	const module = "github.com/profstore/profstore/"
	const recorder = module + "store/recorder."
	for _, c := range []struct {
		text               string
		cause              Cause
		function, raisedIn string
	}{
		{"panic: two\n\tlines\n" + goroutine("goroutine 7 [running]", "strings.Repeat", "go.uber.org/zap.(*Logger).Panic", "main.main"),
			Panic, "go.uber.org/zap.(*Logger).Panic", ""},
		{"panic: first [recovered]\n\tpanic: second\n" + goroutine("goroutine 1 [running]", "main.cleanUp", "panic", "shop/cart.Add[...]", "main.main"),
			Panic, "shop/cart.Add[...]", ""},
		{goroutine("goroutine 20 [running]", "internal/runtime/maps.fatal", "main.count") + goroutine("goroutine 1 [sleep]", "main.main"),
			Fatal, "main.count", "internal/runtime/maps.fatal"},
		{goroutine("runtime stack", "runtime.throw", "runtime.sysMapOS") + goroutine("goroutine 1 gp=0x1 m=0 [running]", "runtime.mallocgc", "bytes.growSlice", "main.load"),
			Fatal, "main.load", "runtime.sysMapOS"},
		{"SIGABRT: abort\nPC=0x1 m=0\n" + goroutine("goroutine 0 gp=0x1 [idle]", "runtime.futex") + goroutine("goroutine 1 [select]", "net/http.(*Server).Serve"),
			Signal, "net/http.(*Server).Serve", ""},
		{"panic: x\n" + goroutine("goroutine 1 [running]", "image.NewRGBA", "image.example.com/thumbs.Resize", "main.main"),
			Panic, "image.example.com/thumbs.Resize", ""},
		{"panic: x\n" + goroutine("goroutine 1 [running]", recorder+"logHandler.Handle", module+"store.(*Session).Mark", "log/slog.Info", "main.load"), Panic, "main.load", ""},
		{"panic: x\n" + goroutine("goroutine 1 [running]", recorder+"(*middleware).ServeHTTP", "net/http.(*conn).serve"), Panic, "net/http.(*conn).serve", ""},
		{"SIGABRT: abort\n" + goroutine("goroutine 9 [select]", "runtime.selectgo", module+"internal/cpuprofiler.(*Profiler).read", recorder+"Start.func1"), Signal, "", ""},
		{"panic: x\n" + goroutine("goroutine 1 [running]", module+"internal/demo/shop.Checkout", "main.main"), Panic, module + "internal/demo/shop.Checkout", ""},
		{"SIGQUIT: quit\n" + goroutine("goroutine 1 [select]", "main.main"), Signal, "", ""},
		{"panic: cut short\n\ngoroutine 1 [running]:\nmain.ma", Panic, "", ""},
		{"words of the program's own", Unknown, "", ""},
	} {
		got := parseCrash(c.text)
		if got.Cause != c.cause || got.Function != c.function || got.RaisedIn != c.raisedIn {
			t.Errorf("%s\ngave %s in %q, raised in %q", c.text, got.Cause, got.Function, got.RaisedIn)
		}
		if err := (&Report{Cause: got.Cause, Crash: got}).Print(&strings.Builder{}, 80, 6); err != nil {
			t.Error(err)
		}
	}
}

func TestTheStandardLibraryIsChargedToItsCaller(t *testing.T) {
	tree := &store.CallTree{
		Sites: []store.Site{
			{Function: "runtime.main"}, {Function: "main.load"}, {Function: "encoding/json.Unmarshal"}, {Function: "shop.(*T).Set"},
			{Function: "cmpbody", File: "internal/bytealg/compare_amd64.s"}, {Function: "deflate", File: "deflate.c"},
		},
		Calls: []store.Call{
			{Depth: 0, Site: 0, Self: 1}, {Depth: 1, Site: 1, Self: 2}, {Depth: 2, Site: 2, Self: 4}, {Depth: 3, Site: 3, Self: 8},
			{Depth: 3, Site: 2, Self: 16}, {Depth: 3, Site: 4, Self: 64}, {Depth: 3, Site: 5, Self: 128}, {Depth: 1, Site: 2, Self: 32},
		},
	}
	chargeCallers(tree)
	for i, want := range []int64{1, 86, 0, 8, 0, 0, 128, 32} {
		if got := tree.Calls[i].Self; got != want {
			t.Errorf("call %d has %d, want %d", i, got, want)
		}
	}
}
