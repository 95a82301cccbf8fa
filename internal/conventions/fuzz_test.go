package conventions

import "testing"

func FuzzIntervalID(f *testing.F) {
	f.Add("12-dfx3k9a1b2c3", uint64(12), int64(1e18))
	f.Fuzz(func(t *testing.T, text string, session uint64, start int64) {
		if id, ok := ParseIntervalID(text); ok && id.String() != text {
			t.Errorf("%q is a second spelling of %v", text, id)
		}
		want := IntervalID{session, start}
		if got, ok := ParseIntervalID(want.String()); !ok || got != want {
			t.Errorf("%v came back as %v, %v", want, got, ok)
		}
	})
}
