package querier

import (
	"fmt"
	"strings"
	"testing"
)

func (s selector) quoted() string {
	var text strings.Builder
	for _, m := range s {
		op := map[[2]bool]string{{false, false}: "=", {true, false}: "!=", {false, true}: "=~", {true, true}: "!~"}[[2]bool{m.negated, m.pattern != nil}]
		fmt.Fprintf(&text, "%q%s%q,", m.key, op, m.value)
	}
	return "{" + text.String() + "}"
}

func FuzzSelector(f *testing.F) {
	f.Add(`process_cpu:cpu:nanoseconds:cpu:nanoseconds{service_name="api", pod!~'a.*',}`, "ab")
	f.Add("{\"any key\"=~`\\d+`, k!=\"\\u00e9\\xff\"}", "12")
	f.Fuzz(func(t *testing.T, text, value string) {
		parsed, err := (&parser{rest: text}).selector()
		if err != nil {
			return
		}
		if again, err := (&parser{rest: parsed.quoted()}).selector(); err != nil || len(again) != len(parsed) {
			t.Fatalf("%s came back as %s, %v", parsed.quoted(), again.quoted(), err)
		}
		// A label must pass on a sample just when it does on a session.
		for _, m := range parsed {
			if stored, err := m.forStore(); err == nil && (stored.Key() != m.key || stored.Accepts(value) != m.accepts(value)) {
				t.Errorf("%s and %v disagree on %q", selector{m}.quoted(), stored, value)
			}
		}
	})
}
