package selection_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

var now = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]time.Time{
		"":                            {},
		"now":                         now,
		" 90m ":                       now.Add(-90 * time.Minute),
		"1w2d3h":                      now.Add(-219 * time.Hour),
		"1.5d":                        now.Add(-36 * time.Hour),
		"2026-03-10T14:00:00.5+02:00": now.Add(500 * time.Millisecond),
		"2026-03-10t12:00:00z":        now,
		"2026-03-10T13:00:00+0100":    now,
		"2026-03-10 12:00:00Z":        now,
		"2026-03-01":                  time.Date(2026, 3, 1, 0, 0, 0, 0, time.Local),
		"2026-03-01 08:30":            time.Date(2026, 3, 1, 8, 30, 0, 0, time.Local),

		now.Add(-time.Minute).Local().Format("15:04"):      now.Add(-time.Minute),
		now.Add(time.Second).Local().Format(time.TimeOnly): now.Add(time.Second).Local().AddDate(0, 0, -1),
	} {
		if got, err := selection.ParseTime(text, now); err != nil || !got.Equal(want) {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"01/02/2026", "2026-02-30", "30", "24:10", "-2h", "1,5h", "1 5h", "3M", "999999999d", "1.2.3d"} {
		if got, err := selection.ParseTime(text, now); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "4096": 4096, "64MiB": 64 << 20, "64 mib": 64 << 20, "1.5GB": 1_500_000_000} {
		if got, err := selection.ParseSize(text); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "1,5GB", "-1MiB", "lots", "9EiB", "5 parsecs"} {
		if got, err := selection.ParseSize(text); err == nil {
			t.Errorf("%q: got %d", text, got)
		}
	}
}

func TestSpecBecomesAQuery(t *testing.T) {
	spec := selection.Spec{Sessions: []string{"1, 2", "last"}, Status: "Crashed", Since: "2h", Labels: []string{"a=b=c"}}
	q, err := spec.Query(now)
	if err != nil || !slices.Equal(q.Sessions, []store.SessionID{1, 2, store.LastSession}) || q.Status != store.Crashed ||
		!q.Since.Equal(now.Add(-2*time.Hour)) || !slices.Equal(q.Labels, []store.Matcher{store.LabelIs("a", "b=c")}) {
		t.Errorf("got %+v, %v", q, err)
	}
	for _, bad := range []selection.Spec{
		{Sessions: []string{"0"}}, {Sessions: []string{"18446744073709551615"}}, {Labels: []string{"=x"}}, {Since: "1h", Until: "2h"},
	} {
		if _, err := bad.Query(now); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}
