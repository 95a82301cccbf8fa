package server

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/profstore/profstore/store"
)

func TestMetricsCountCrashesAndPruningTakesNoneBack(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	exit := func(code int) store.SessionID {
		s, err := f.st.StartSession(store.SessionOptions{Name: `a"b\`})
		if err == nil {
			err = errors.Join(s.SetExit(&store.Exit{Code: code}), s.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
		return s.ID()
	}
	want := func(count string) {
		t.Helper()
		const labels = `{name="a\"b\\",cause="exit"} `
		if text := f.want(http.StatusOK, "GET /metrics", "").body; !strings.Contains(text, "\nprofstore_crashes_total"+labels+count+"\n") ||
			!strings.Contains(text, "\nprofstore_last_crash_timestamp_seconds"+labels) {
			t.Errorf("want %s in:\n%s", count, text)
		}
	}
	first := exit(1)
	exit(2)
	exit(0)
	want("2")
	if _, _, err := f.st.PruneSessions(t.Context(), first); err != nil {
		t.Fatal(err)
	}
	want("2")
	exit(1)
	want("3")
}
