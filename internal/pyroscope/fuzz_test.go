package pyroscope

import (
	"strings"
	"testing"
	"time"
)

func FuzzParseType(f *testing.F) {
	for _, id := range []string{"process_cpu:cpu:nanoseconds:wall:nanoseconds", "memory:live:count:objects:count:delta", "%6Demory:a%3Ab:c:d:e"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		parsed, err := ParseType(id)
		if err != nil {
			return
		}
		if again, err := ParseType(parsed.ID()); err != nil || again != parsed {
			t.Errorf("%+v has the ID %q, which gives %+v, %v", parsed, parsed.ID(), again, err)
		}
	})
}

func FuzzParseTime(f *testing.F) {
	for _, text := range []string{"now", "now-1h", "20260131", "1700000000", "1700000000000", "1700000000000000", "1700000000000000000"} {
		f.Add(text)
	}
	now := time.Unix(1800000000, 0)
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := ParseTime(text, now); err == nil && (at.UTC().Year() > 9999 || strings.HasPrefix(text, "now") && at.After(now)) {
			t.Errorf("got %v", at)
		}
	})
}
