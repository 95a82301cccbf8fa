package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/web"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// markup is a name that would run, were it ever taken for HTML or SVG.
const markup = `</title><script>window.ran=1</script><img src=x onerror=window.ran=1>`

var cpuTime = store.ValueType{Name: "cpu", Unit: "nanoseconds"}

func at(second int) time.Time { return time.Date(2020, 1, 1, 0, 0, second, 0, time.UTC) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a store and the server that shows it.
type site struct {
	*testing.T
	*httptest.Server
	st *store.Store
}

func newSite(t *testing.T) site { return siteIn(t, t.TempDir()) }

func siteIn(t *testing.T, dir string) site {
	st, err := store.Open(dir, nil)
	check(t, err)
	server := httptest.NewServer(web.Handler(st))
	t.Cleanup(func() {
		server.Close()
		check(t, st.Close())
	})
	return site{t, server, st}
}

// stacks maps a path such as "main;f" to a value.
type stacks = map[string]int64

func profileOf(kind store.Kind, t store.ValueType, second int, values stacks) *store.Profile {
	p := &store.Profile{Kind: kind, Time: at(second), Duration: time.Second, Types: []store.ValueType{t}}
	for path, v := range values {
		var frames []*store.Frame
		for name := range strings.SplitSeq(path, ";") {
			frames = append(frames, store.NewFrame(name))
		}
		p.Samples = append(p.Samples, store.Sample{Stack: store.NewStack(frames...), Values: []int64{v}})
	}
	return p
}

func (s site) start(name, version string, profiles ...*store.Profile) *store.Session {
	session, err := s.st.StartSession(store.SessionOptions{Name: name, Imported: true, Labels: map[string]string{"version": version}})
	check(s.T, err)
	for _, p := range profiles {
		_, err := session.WriteProfile(p)
		check(s.T, err)
	}
	return session
}

// newShop has two sessions of 20 profiles, a second apart. Each profile has 300 ms of
// markup, and main.index takes 100 ms in the first session and 700 ms in the second.
func newShop(t *testing.T) site {
	s := newSite(t)
	for run, index := range []int64{100e6, 700e6} {
		var profiles []*store.Profile
		for i := range 20 {
			p := profileOf(store.CPU, cpuTime, 20*run+i, stacks{"main;main.index;regexp.Match": index, "main;" + markup: 300e6})
			p.PeriodType, p.Period = cpuTime, 1e6
			profiles = append(profiles, p)
		}
		session := s.start("shop", []string{"1.4", "1.5"}[run], profiles...)
		check(t, session.WriteMarker(store.Marker{Name: markup, Phase: markers.Interval, Start: at(20*run + 1), End: at(20*run + 3)}))
		check(t, session.Close())
	}
	return s
}

// An answer is a whole response.
type answer struct {
	status          int
	header, trailer http.Header
	body            string
}

// do sends a request, with headers as names and values in turn.
func (s site) do(method, path string, headers ...string) answer {
	s.Helper()
	r, err := http.NewRequestWithContext(s.Context(), method, s.URL+path, nil)
	check(s.T, err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.Client().Do(r)
	check(s.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(s.T, err)
	return answer{response.StatusCode, response.Header, response.Trailer, string(body)}
}

func (s site) get(path string) answer {
	s.Helper()
	return s.do(http.MethodGet, path)
}
