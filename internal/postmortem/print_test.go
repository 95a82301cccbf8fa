package postmortem

import (
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

func TestWhatIsNoFunctionIsANoteBelowTheHottest(t *testing.T) {
	top := &analysis.Top{
		Measure: analysis.Measure{Kind: store.CPU, Type: "cpu", Unit: "nanoseconds"}, Total: 100e6, Estimated: 60e6,
		Functions: []analysis.Function{{Name: "[not sampled]", Self: 60e6}, {Name: "main.pay", Self: 30e6}},
	}
	var text strings.Builder
	if err := (&Report{CPU: &Hot{Top: top, Recorder: 10e6}}).Print(&text, 0, 5); err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]bool{"main.pay": true, "10 ms of it is the recorder's own": true, "only 40% of": true, "[not sampled]": false} {
		if strings.Contains(text.String(), part) != want {
			t.Errorf("%q should be there: %v, in:\n%s", part, want, &text)
		}
	}
}
