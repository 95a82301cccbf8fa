package crashreport_test

import (
	"testing"

	"github.com/profstore/profstore/internal/crashreport"
	"github.com/profstore/profstore/internal/ending"
)

func TestInlinedLibraryCodeIsNotTheCrashSite(t *testing.T) {
	e := ending.Ending{Signal: "SIGABRT", Fault: &ending.Fault{Signal: "SIGABRT", Stack: []ending.Frame{
		{Function: "<usize as core::slice::index::SliceIndex<[T]>>::index", File: "/rustc/5980/library/core/src/slice/index.rs"},
		{Function: "memcpy", File: "/usr/include/x86_64-linux-gnu/bits/string_fortified.h"},
		{Function: "app::main", File: "/src/main.rs"},
	}}}
	if got := crashreport.Parse(e.Report("")).Function; got != "app::main" {
		t.Errorf("it crashed in %s", got)
	}
}
