package crashreport

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/store/model"
)

// minNativeOverflow is the depth of recursion from which a native fault is taken for a stack overflow.
const minNativeOverflow = 50

// addExit adds what "profstore run" saw to what the Go runtime said, if anything.
func (c *Crash) addExit() {
	fault := c.Exit.Fault
	if c.Cause == model.CauseUnknown {
		if c.Cause = model.CauseSignal; c.Exit.Code != nil {
			c.Cause = model.CauseExit
		}
		if fault != nil {
			c.Message, c.Thread, c.Stack = fault.String(), fmt.Sprintf("thread %d (%s)", fault.TID, fault.Thread), append(c.Stack, fault.Stack...)
			c.Recursion = findRecursion(c.Stack, 0)
			if site := c.Stack.Site(); site != nil && fault.Sender == 0 { // or else the signal has landed anywhere
				c.Function = site.Function
			}
		}
		c.Text = c.describeExit() + c.Text
	}
	if fault != nil {
		fault.Stack = nil
	}
}

// describeExit is the whole report, for people.
func (c *Crash) describeExit() string {
	var text strings.Builder
	fmt.Fprintf(&text, "It %s.\n", c.Exit)
	if c.Thread != "" {
		fmt.Fprintf(&text, "%s\n\n%s:\n", c.Message, c.Thread)
	}
	for _, f := range c.Stack {
		where := f.Binary
		if f.File != "" {
			where = fmt.Sprintf("%s:%d", f.File, f.Line)
		}
		fmt.Fprintf(&text, "%s\n\t%s\n", f.Function, where)
	}
	if len(c.Exit.Stderr) > 0 {
		fmt.Fprintf(&text, "\nLast lines of standard error:\n%s\n", strings.Join(c.Exit.Stderr, "\n"))
	}
	return text.String()
}

// reasonToAbort is the last line of standard error. Of the two that GCC's library prints for an uncaught exception,
// it is the type and the message.
func reasonToAbort(stderr []string) string {
	last := stderr[len(stderr)-1]
	if message, ok := strings.CutPrefix(strings.TrimSpace(last), "what():"); ok && len(stderr) > 1 {
		if thrown, ok := strings.CutPrefix(stderr[len(stderr)-2], "terminate called after throwing an instance of "); ok {
			return "uncaught " + strings.Trim(thrown, "'") + ": " + strings.TrimSpace(message)
		}
	}
	return last
}

var (
	nativeLibraries = []string{"libc.so", "libc-", "libm.so", "libpthread", "ld-", "libstdc++", "libc++", "libgcc_s", "libunwind", "[vdso]"}
	nativeSources   = []string{"/rustc/", "/usr/include/"}
	nativePrefixes  = []string{"__", "_Unwind_", "[", "std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "rust_", "panic_abort::", "pthread_kill"}
)

// isNativeLibrary knows the libraries of C, C++ and Rust by their files or, if they were linked in, by
// their names or sources.
func isNativeLibrary(f Frame) bool {
	return hasAnyPrefix(path.Base(f.Binary), nativeLibraries) || hasAnyPrefix(f.Function, nativePrefixes) || hasAnyPrefix(f.File, nativeSources) ||
		f.Function == "raise" || f.Function == "gsignal" || f.Function == "abort"
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// Shorten cuts a report to a number of bytes, such that Parse still finds its cause and its innermost calls.
func Shorten(report string, limit int) string {
	if len(report) <= limit {
		return report
	}
	if exit, text := ending.Split(report); exit != nil {
		for shrank := true; shrank && len(exit.Report("")) > limit*3/4; {
			shrank = shrink(exit)
		}
		if report = exit.Report(text); len(report) <= limit {
			return report
		}
	}
	const cut = "\n[the rest was not kept]\n"
	report = report[:limit-len(cut)]
	if end := strings.LastIndexByte(report, '\n'); end > 0 {
		report = report[:end]
	}
	return report + cut
}

// shrink drops an outer frame or an early line, and reports whether there was one.
func shrink(e *ending.Ending) bool {
	switch {
	case e.Fault != nil && len(e.Fault.Stack) > len(e.Stderr):
		e.Fault.Stack = e.Fault.Stack[:len(e.Fault.Stack)*7/8]
	case len(e.Stderr) > 0:
		e.Stderr = e.Stderr[1:]
	default:
		return false
	}
	return true
}
