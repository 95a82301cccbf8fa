package ending_test

import (
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/ending"
)

// stored is in users' stores, so it must always be read.
const stored = `profstore run: {"signal":"SIGABRT","core_dumped":true,"fault":{"signal":"SIGSEGV","reason":"address not mapped","address":"0x10",` +
	`"thread":"w","tid":8,"stack":[{"function":"f","file":"a.c","line":3,"binary":"/a","build_id":"ab"}]},"stderr":["bye"],"user_ns":1,"system_ns":2,"peak_rss":3}` +
	"\npanic: x\n"

func TestTheStoredFormIsFrozen(t *testing.T) {
	e, rest := ending.Split(stored)
	if e == nil || e.Report(rest) != stored || rest != "panic: x\n" ||
		e.String() != "was killed by SIGABRT (core dumped)" || e.Fault.String() != "SIGSEGV: address not mapped at 0x10" {
		t.Errorf("got %+v and %q", e, rest)
	}
}

func FuzzSplit(f *testing.F) {
	for _, report := range []string{stored, "profstore run: null\n", "profstore run: {}", `profstore run: {"code":0}`} {
		f.Add(report)
	}
	f.Fuzz(func(t *testing.T, report string) {
		if e, rest := ending.Split(report); e == nil && rest != report || !strings.HasSuffix(report, rest) || e != nil && e.Code == nil && e.Signal == "" {
			t.Errorf("got %+v and %q", e, rest)
		}
	})
}
