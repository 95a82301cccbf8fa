package postmortem

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/ending"
	"github.com/profstore/profstore/internal/render"
)

// parseCrash reads a report of the Go runtime, of "profstore run", or of both. The runtime knows
// more about its own crash.
func parseCrash(report string) *Crash {
	exit, text := ending.Split(report)
	c := parseGoCrash(text)
	if c.Exit = exit; exit == nil {
		return c
	}
	if c.Cause == Unknown {
		if c.Cause = Signal; exit.Code != nil {
			c.Cause = Exit
		}
		if f := exit.Fault; f != nil {
			c.Message, c.Thread, c.Stack = f.String(), fmt.Sprintf("thread %d (%s)", f.TID, f.Thread), append(c.Stack, f.Stack...)
			if f.Sender == 0 { // or else the signal has landed anywhere
				c.Function = nativeCrashSite(c.Stack)
			}
		}
		c.Text = c.describeExit() + text
	}
	if exit.Fault != nil {
		exit.Fault.Stack = nil
	}
	return c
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

// nativeCrashSite returns the innermost function outside the libraries of C, C++ and Rust. Those
// are known by their files or, if they were linked in, by their names.
func nativeCrashSite(stack []Frame) string {
	libraries := []string{"libc.so", "libc-", "libm.so", "libpthread", "ld-", "libstdc++", "libc++", "libgcc_s", "libunwind", "[vdso]"}
	prefixes := []string{"__", "_Unwind_", "[", "std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "rust_", "panic_abort::", "pthread_kill"}
	for _, f := range stack {
		if !hasAnyPrefix(path.Base(f.Binary), libraries) && !hasAnyPrefix(f.Function, prefixes) &&
			!slices.Contains([]string{"raise", "gsignal", "abort"}, f.Function) {
			return f.Function
		}
	}
	return ""
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// place is where a frame's code is, in short.
func place(f Frame) string {
	if f.File == "" {
		return strings.TrimSuffix(path.Base(f.Binary), ".")
	}
	return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
}

// exit prints how the process ended, if that is known, and reports whether there is no more to say.
func (p printer) exit(when string) (said bool) {
	if p.Crash == nil || p.Crash.Exit == nil || p.Cause != Exit && p.Cause != Signal || p.Crash.Goroutine != "" {
		return false
	}
	p.line("It %s %s.", p.Crash.Exit, when)
	switch e := p.Crash.Exit; {
	case e.OOM == ending.OOMKnown:
		p.line("Its cgroup counted an OOM kill at that moment.")
	case e.OOM == ending.OOMLikely:
		p.line("An OOM kill is likely, but not certain.")
	case e.Signal == "SIGKILL":
		p.line("Nothing suggests an OOM kill.")
	}
	return true
}

// stderr prints the last lines of standard error, unless they are markers or the report itself.
func (p printer) stderr(limit int) {
	e := p.Crash.Exit
	if e == nil || len(e.Stderr) == 0 || p.Crash.Goroutine != "" || slices.ContainsFunc(p.Markers, func(m render.Marker) bool { return m.Name == "stderr" }) {
		return
	}
	p.section("Last lines of standard error:")
	for _, line := range e.Stderr[max(len(e.Stderr)-limit, 0):] {
		p.line("  %.400s", line)
	}
}

// heading names the goroutine or thread that the stack is of.
func (c *Crash) heading() string { return cmp.Or(c.Goroutine, c.Thread) }
