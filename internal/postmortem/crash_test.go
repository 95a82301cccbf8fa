package postmortem

import (
	"strings"
	"testing"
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
		{"panic: cut short\n\ngoroutine 1 [running]:\nmain.ma", Panic, "", ""},
		{"words of the program's own", Unknown, "", ""},
	} {
		got := parseCrash(c.text)
		if got.Cause != c.cause || got.Function != c.function || got.RaisedIn != c.raisedIn {
			t.Errorf("%s\ngave %s in %q, raised in %q", c.text, got.Cause, got.Function, got.RaisedIn)
		}
		if err := (&Report{Cause: got.Cause, Crash: got}).Print(&strings.Builder{}, 6); err != nil {
			t.Error(err)
		}
	}
}
