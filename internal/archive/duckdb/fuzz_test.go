package duckdb

import "testing"

func FuzzSegmentName(f *testing.F) {
	f.Add(segment{table: "samples", variant: "all", after: 1 << 32, through: 1<<32 + 500, sessions: 2, stamp: "ab12"}.name())
	f.Fuzz(func(t *testing.T, name string) {
		if s, ok := parseSegment(name); ok {
			if again, ok := parseSegment(s.name()); !ok || again != s || s.sessions < 0 {
				t.Errorf("%+v came back as %+v", s, again)
			}
		}
	})
}
