package web_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/profstore/profstore/internal/web"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func fuzzedStore(f *testing.F) *store.Store {
	st, err := store.Open(f.TempDir(), nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = st.Close() })
	for run := range 2 {
		s, err := st.StartSession(store.SessionOptions{Name: "shop", Imported: true, Labels: map[string]string{"version": string(rune('1' + run))}})
		if err != nil {
			f.Fatal(err)
		}
		_, err = s.WriteProfile(profileOf(store.CPU, cpuTime, 10*run, stacks{"main;f": 1e6, "main;g": 2e6}))
		if err := errors.Join(err,
			s.WriteMarker(store.Marker{Name: "job", Phase: markers.Interval, Start: at(run), End: at(5)}),
			s.WriteCounter(store.CounterValue{Counter: &store.Counter{Name: "rss"}, Time: at(run), Value: 1}), s.Close(),
		); err != nil {
			f.Fatal(err)
		}
	}
	return st
}

// FuzzParameters reaches those of every question, which are the commands' flags too.
func FuzzParameters(f *testing.F) {
	const window = "since=2020-01-01T00:00:00Z&until=2020-01-01T00:01:00Z"
	routes := [][2]string{
		{"/api/top", "limit=1&focus=f&label=version=~1|2"}, {"/api/tree", "session=last"}, {"/api/series", window + "&step=10s"},
		{"/api/changes", window}, {"/api/diff", "session=2&base-session=1"}, {"/api/list", "function=f"}, {"/api/sessions", "status=closed"},
		{"/api/markers", "summary"}, {"/api/counters", "counter=rss"}, {"/api/latency", window}, {"/api/slow", "limit=1"},
		{"/api/explain", "id=1-a"}, {"/api/postmortem", "session=1"}, {"/api/crashes", "name=shop"},
		{"/api/page/chart", window}, {"/api/page/flame", window}, {"/api/page/timeline", window}, {"/api/page/requests", window},
		{"/api/page/markers", window}, {"/api/page/functions", window}, {"/api/page/diff", "session=2&base-session=1"},
		{"/export/firefox", "redact"}, {"/export/svg", "kind=cpu"},
	}
	for i, route := range routes {
		f.Add(uint8(i), route[1])
	}
	h := web.Handler(fuzzedStore(f))
	f.Fuzz(func(t *testing.T, route uint8, query string) {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, routes[int(route)%len(routes)][0], nil)
		r.URL.RawQuery = query
		if h.ServeHTTP(w, r); w.Code >= 500 {
			t.Errorf("%s: %d %s", r.URL, w.Code, w.Body)
		}
	})
}
