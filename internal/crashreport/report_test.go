package crashreport

import (
	"testing"

	"github.com/profstore/profstore/store/model"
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
		cause              model.Cause
		function, raisedIn string
	}{
		{"panic: two\n\tlines\n" + goroutine("goroutine 7 [running]", "strings.Repeat", "go.uber.org/zap.(*Logger).Panic", "main.main"),
			model.CausePanic, "go.uber.org/zap.(*Logger).Panic", ""},
		{"panic: first [recovered]\n\tpanic: second\n" + goroutine("goroutine 1 [running]", "main.cleanUp", "panic", "shop/cart.Add[...]", "main.main"),
			model.CausePanic, "shop/cart.Add[...]", ""},
		{goroutine("goroutine 20 [running]", "internal/runtime/maps.fatal", "main.count") + goroutine("goroutine 1 [sleep]", "main.main"),
			model.CauseFatal, "main.count", "internal/runtime/maps.fatal"},
		{goroutine("runtime stack", "runtime.throw", "runtime.sysMapOS") + goroutine("goroutine 1 gp=0x1 m=0 [running]", "runtime.mallocgc", "bytes.growSlice", "main.load"),
			model.CauseFatal, "main.load", "runtime.sysMapOS"},
		{"SIGABRT: abort\nPC=0x1 m=0\n" + goroutine("goroutine 0 gp=0x1 [idle]", "runtime.futex") + goroutine("goroutine 1 [select]", "net/http.(*Server).Serve"),
			model.CauseSignal, "net/http.(*Server).Serve", ""},
		{"panic: x\n" + goroutine("goroutine 1 [running]", "image.NewRGBA", "image.example.com/thumbs.Resize", "main.main"),
			model.CausePanic, "image.example.com/thumbs.Resize", ""},
		{"panic: x\n" + goroutine("goroutine 1 [running]", recorder+"logHandler.Handle", module+"store.(*Session).Mark", "log/slog.Info", "main.load"), model.CausePanic, "main.load", ""},
		{"panic: x\n" + goroutine("goroutine 1 [running]", recorder+"(*middleware).ServeHTTP", "net/http.(*conn).serve"), model.CausePanic, "net/http.(*conn).serve", ""},
		{"SIGABRT: abort\n" + goroutine("goroutine 9 [select]", "runtime.selectgo", module+"internal/cpuprofiler.(*Profiler).read", recorder+"Start.func1"), model.CauseSignal, "", ""},
		{"panic: x\n" + goroutine("goroutine 1 [running]", module+"internal/demo/shop.Checkout", "main.main"), model.CausePanic, module + "internal/demo/shop.Checkout", ""},
		{"SIGQUIT: quit\n" + goroutine("goroutine 1 [select]", "main.main"), model.CauseSignal, "", ""},
		{"panic: cut short\n\ngoroutine 1 [running]:\nmain.ma", model.CausePanic, "", ""},
		{"words of the program's own", model.CauseUnknown, "", ""},
	} {
		got := Parse(c.text)
		if got.Cause != c.cause || got.Function != c.function || got.RaisedIn != c.raisedIn {
			t.Errorf("%s\ngave %s in %q, raised in %q", c.text, got.Cause, got.Function, got.RaisedIn)
		}
	}
}
