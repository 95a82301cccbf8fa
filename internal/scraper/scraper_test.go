package scraper

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

func TestEverySpellingOfATarget(t *testing.T) {
	for text, want := range map[string]string{
		":6060":                               "http://localhost:6060/debug/pprof",
		"localhost:6060/":                     "http://localhost:6060/debug/pprof",
		"https://h/app/debug/pprof/":          "https://h/app/debug/pprof",
		"http://h/debug/pprof/heap?token=abc": "http://h/debug/pprof?token=abc",
		"http://h/admin/pprof":                "http://h/admin/pprof",
	} {
		if u, err := ParseURL(text); err != nil || u.String() != want {
			t.Errorf("%s gave %v, %v", text, u, err)
		}
	}
	if u, err := ParseURL("ftp://h"); err == nil {
		t.Errorf("got %v", u)
	}
}

// The target has no mappings, as on any system but Linux, so only its values tell a restart.
func TestAnOutageIsAPauseAndOnlyAFallIsARestart(t *testing.T) {
	t.Parallel()
	const down = -1
	script := []int64{100, 110, down, 130, 20, 25}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var next atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i := int(next.Add(1) - 1)
		if i >= len(script) {
			stop()
		}
		value := script[min(i, len(script)-1)]
		if value == down || r.Header.Get("Authorization") != "secret" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_ = pprof.Write(w, &store.Profile{
			Types:   []store.ValueType{{Name: "alloc_space", Unit: "bytes"}},
			Samples: []store.Sample{{Stack: store.NewStack(&store.Frame{Address: 1}), Values: []int64{value}}},
		})
	}))
	defer server.Close()
	st, err := store.Open(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	target, _ := ParseURL(server.URL)
	sessions, err := Run(ctx, st, Options{
		URL: target, Header: http.Header{"Authorization": {"secret"}}, Kinds: []store.Kind{store.Heap}, Interval: time.Millisecond, Log: t.Logf,
	})
	var totals []int64
	for _, id := range sessions {
		tree, err := st.CallTree(t.Context(), store.Query{Sessions: []store.SessionID{id}})
		if err != nil {
			t.Fatal(err)
		}
		totals = append(totals, tree.Total)
	}
	if err != nil || !slices.Equal(totals, []int64{30, 25}) {
		t.Errorf("the sessions total %v: %v", totals, err)
	}
	var pauses []store.Pause
	for p, err := range st.Pauses(t.Context(), store.Query{}) {
		if err != nil {
			t.Fatal(err)
		}
		pauses = append(pauses, p)
	}
	if len(pauses) != 1 || pauses[0].Reason != targetDown || pauses[0].End.IsZero() {
		t.Errorf("the pauses are %v", pauses)
	}
}

func TestEveryRedirectIsAWrongAddressAndTheHostHeaderIsSent(t *testing.T) {
	for _, code := range []int{301, 302, 303, 307, 308} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "asked for "+r.Host, code)
		}))
		ctx, stop := context.WithTimeout(t.Context(), 10*time.Second)
		target, _ := ParseURL(server.URL)
		_, err := Run(ctx, nil, Options{URL: target, Header: http.Header{"Host": {"api.test"}}, Kinds: Kinds, Interval: time.Second, Log: t.Logf})
		if err == nil || !strings.Contains(err.Error(), "asked for api.test") {
			t.Errorf("%d gave %v", code, err)
		}
		stop()
		server.Close()
	}
}

func TestAKindThatKeepsFailingDoesNotStarveTheRest(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
	defer stop()
	var askedForCPU atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case pprofPath + "/goroutine":
			w.WriteHeader(http.StatusGatewayTimeout)
		case pprofPath + "/profile":
			askedForCPU.Store(true)
			stop()
		default:
			_ = pprof.Write(w, &store.Profile{
				Types:   []store.ValueType{{Name: "alloc_space", Unit: "bytes"}},
				Samples: []store.Sample{{Stack: store.NewStack(&store.Frame{Address: 1}), Values: []int64{1}}},
			})
		}
	}))
	defer server.Close()
	st, err := store.Open(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	target, _ := ParseURL(server.URL)
	_, err = Run(ctx, st, Options{URL: target, Kinds: []store.Kind{store.Heap, store.Goroutine, store.CPU}, Interval: time.Second, Log: t.Logf})
	if err != nil || !askedForCPU.Load() {
		t.Errorf("no CPU profile was asked for: %v", err)
	}
}
