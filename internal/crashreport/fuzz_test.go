package crashreport

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

func FuzzParseFoldsWithinTheStack(f *testing.F) {
	for _, elided := range []string{"9000", "-9000", "9223372036854775807"} {
		f.Add(strings.Replace(overflowIn(nil, "main.a", "main.b"), "main.b(", "..."+elided+" frames elided...\nmain.b(", 1))
	}
	f.Add(faultIn("SIGSEGV", "0x1", slices.Repeat([]string{"app a"}, minNativeOverflow)...))
	f.Add("SIGQUIT: quit\n" + goroutine("goroutine 9 [chan send]", "runtime.chansend1", "main.b") + goroutine("goroutine 1 [select]", "main.a"))
	f.Fuzz(func(t *testing.T, report string) {
		c := Parse(report)
		if r := c.Recursion; r != nil && (r.From < 0 || r.To > len(c.Stack) || r.Calls < r.To-r.From || len(r.Cycle(c.Stack)) >= r.To-r.From) {
			t.Errorf("%d frames fold as %+v", len(c.Stack), *r)
		}
		if c.Function != "" && !slices.ContainsFunc(c.Stack, func(f Frame) bool { return f.Function == c.Function }) {
			t.Errorf("%q is not in %v", c.Function, c.Stack)
		}
		if !slices.IsSortedFunc(c.Dump, func(a, b Goroutine) int { return cmp.Compare(a.ID, b.ID) }) {
			t.Errorf("the goroutines are out of order: %v", c.Dump)
		}
	})
}
