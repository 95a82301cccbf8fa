package web_test

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/internal/web"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestEachOutcomeHasItsStatusAndNamesItsCause(t *testing.T) {
	s := newShop(t)
	delay := store.ValueType{Name: "delay", Unit: "nanoseconds"}
	check(t, s.start("locks", "1", profileOf(store.Mutex, delay, 0, stacks{"a": 1}), profileOf(store.Block, delay, 0, stacks{"a": 1})).Close())
	for _, c := range []struct {
		path   string
		status int
		text   string
	}{
		{"/api/top?session=1&session=2&limit=1", 200, `"total":28000000000,"functions":[{"name":"regexp.Match","self":16000000000,"total":16000000000}]}`},
		{"/api/tree?session=2&nodes=2", 200, `{"name":"main.index","depth":1,"self":0,"total":14000000000}]}`},
		{"/api/tree?session=2&invert&depth=1&nodes=1", 200, `"nodes":[{"name":"regexp.Match",`},
		{"/api/top?name=none", 200, `"total":0,"functions":[]`},
		{"/api/postmortem", 200, "null"},
		{"/api/top?sesion=1", 400, `no parameter "sesion"; choose from session, name`},
		{"/api/sessions?focus=x", 400, `no parameter "focus"`},
		{"/api/markers?follow", 400, `no parameter "follow"`},
		{"/api/top?limit=-1", 400, `limit: "-1" is not a whole number`},
		{"/api/top?name=%zz", 400, "invalid URL escape"},
		{"/api/top?focus=(", 400, "focus: error parsing regexp"},
		{"/api/top?since=2020-01-01T02:00:00+02:00", 400, "%2B"},
		{"/api/diff", 400, "give base-session"},
		{"/api/diff?base-since=soon", 400, `the base: since: "soon" is not a time`},
		{"/api/diff?base-name=none", 404, "the base: nothing matches"},
		{"/api/series?function=index", 404, "such as main.index"},
		{"/api/series?step=1ms", 422, "give a longer step"},
		{"/export/folded?session=1&focus=index", 200, "main;main.index;regexp.Match 2000000000\n"},
		{"/export/svg?session=2&base-session=1", 200, "against 8 s in the base"},
		{"/export/png", 404, "choose one of pprof, folded"},
		{"/export/pprof?name=none", 404, "nothing matches"},
		{"/export/jsonl?name=none", 404, "nothing matches"},
		{"/export/pprof?type=delay", 422, "mutex"},
		{"/export/trace?focus=main", 400, "cannot leave out a sample"},
		{"/export/folded?base-session=1", 400, "choose pprof or svg"},
		{"/assets/none.js", 404, "not found"},
	} {
		got := s.get(c.path)
		if got.status != c.status || !strings.Contains(got.body, c.text) {
			t.Errorf("%s: got %d %.300q, want %d with %q", c.path, got.status, got.body, c.status, c.text)
		}
		if c.status != 200 && !strings.HasPrefix(got.header.Get("Content-Type"), "text/plain") {
			t.Errorf("%s: an error has the type %s", c.path, got.header.Get("Content-Type"))
		}
	}
}

func TestQuestionThatRunsOutOfTimeSaysToSelectLess(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	w := httptest.NewRecorder()
	web.Handler(newShop(t).st).ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/top", nil))
	if w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), "select less") {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}

func TestGoToolPprofReadsAnExportAndShowsAnError(t *testing.T) {
	goTool, s := testenv.GoWithPprof(t), newShop(t)
	bare := profileOf(store.CPU, cpuTime, 0, nil)
	library := &store.Mapping{File: "/lib/stripped.so", Start: 0x1000, Limit: 0x2000}
	bare.Mappings, bare.Samples = []*store.Mapping{library}, []store.Sample{{Stack: store.NewStack(&store.Frame{Mapping: library, Address: 0x1234}), Values: []int64{5e9}}}
	check(t, s.start("stripped", "1", bare).Close())

	for query, want := range map[string]string{
		"session=2":                "100% of 20s total",
		"session=2&base-session=1": "12s, 150.00% of 8s total",
		"name=stripped":            "100% of 5s total",
		"since=soon":               `400 Bad Request - since: "soon" is not a time`,
	} {
		cmd := exec.CommandContext(t.Context(), goTool, "tool", "pprof", "-top", "-seconds=1", s.URL+"/export/pprof?"+query)
		cmd.Env = append(os.Environ(), "PPROF_TMPDIR="+t.TempDir(), "DEBUGINFOD_URLS=")
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), want) {
			t.Errorf("%s: want %q in\n%s", query, want, out)
		}
	}
}

func TestAnswersFromADamagedStoreAreFlagged(t *testing.T) {
	s := newShop(t)
	chatty := s.start("chatty", "1")
	for i := range 4000 { // more than is held back
		check(t, chatty.WriteMarker(store.Marker{Name: fmt.Sprint("tick ", i), Phase: markers.Instant, Start: at(0)}))
	}
	check(t, chatty.Close())
	chunks, err := filepath.Glob(filepath.Join(s.st.Dir(), "chunks", "*"))
	check(t, err)
	if got := s.get("/api/top"); got.header.Get("Profstore-Partial") != "" {
		t.Fatalf("a sound store gave %v", got.header)
	}
	for _, chunk := range chunks {
		f, err := os.OpenFile(chunk, os.O_WRONLY, 0)
		check(t, err)
		_, err = f.WriteAt([]byte("damage"), 1500)
		check(t, err)
		check(t, f.Close())
	}
	for _, path := range []string{"/api/top", "/api/tree", "/api/series", "/export/pprof", "/export/svg", "/export/firefox", "/export/jsonl?name=shop", "/api/markers?limit=1"} {
		got := s.get(path)
		if got.status != 200 || got.header.Get("Profstore-Partial") != "true" || !strings.Contains(got.header.Get("Profstore-Warning"), "chunks") {
			t.Errorf("%s: got %d %v", path, got.status, got.header)
		}
	}
	if got := s.get("/api/markers?name=chatty"); got.trailer.Get("Profstore-Partial") != "true" {
		t.Errorf("a long list of %d bytes has the headers %v and the trailers %v", len(got.body), got.header, got.trailer)
	}
	p, err := profile.ParseData([]byte(s.get("/export/pprof").body))
	if check(t, err); !strings.Contains(strings.Join(p.Comments, ""), "partial") {
		t.Errorf("the profile has the comments %q", p.Comments)
	}
}

func TestStoredTextStaysTextInHeaders(t *testing.T) {
	s := newSite(t)
	const name = "../\"é\r\nSet-Cookie: a=b\x00\u202e"
	check(t, s.start(name, "1", profileOf(store.CPU, cpuTime, 0, stacks{"main": 1})).Close())

	got := s.get("/export/pprof?name=" + url.QueryEscape(name))
	_, params, err := mime.ParseMediaType(got.header.Get("Content-Disposition"))
	if check(t, err); params["filename"] != "é-Set-Cookie-a-b.pb.gz" || got.header.Get("Set-Cookie") != "" {
		t.Errorf("got %v", got.header)
	}
	warning := s.get("/api/changes").header.Get("Profstore-Warning")
	if !strings.Contains(warning, `../\"\u00e9`) || strings.ContainsFunc(warning, func(r rune) bool { return r < ' ' || r > '~' }) {
		t.Errorf("got the warning %q", warning)
	}
}

func TestOnlyTheFirefoxProfilerMayReadFromAnotherOrigin(t *testing.T) {
	const profiler = "https://profiler.firefox.com"
	s := newShop(t)
	for _, c := range []struct{ method, path, origin, allowed string }{
		{"GET", "/export/firefox", profiler, profiler},
		{"GET", "/export/firefox?name=none", profiler, profiler}, // so that it can show the status
		{"OPTIONS", "/export/firefox?session=1", profiler, profiler},
		{"GET", "/export/firefox", profiler + ".example", ""},
		{"OPTIONS", "/export/firefox", "null", ""},
		{"GET", "/export/jsonl", profiler, ""},
		{"GET", "/api/sessions", profiler, ""},
	} {
		h := s.do(c.method, c.path, "Origin", c.origin, "Access-Control-Request-Private-Network", "true").header
		private := h.Get("Access-Control-Allow-Private-Network") == "true"
		if h.Get("Access-Control-Allow-Origin") != c.allowed || private != (c.method == "OPTIONS" && c.allowed != "") {
			t.Errorf("%+v: got %v", c, h)
		}
	}
}

func TestAnswerOfThePageHoldsOnlyWhileItsWindowStays(t *testing.T) {
	s := newShop(t)
	since := func(second int) string { return "/api/page/markers?since=" + at(second).Format(time.RFC3339) }
	tag := s.get(since(0)).header.Get("ETag")
	for second, want := range map[int]int{0: http.StatusNotModified, 10: http.StatusOK} { // as an age would move it
		if got := s.do(http.MethodGet, since(second), "If-None-Match", tag).status; got != want {
			t.Errorf("from second %d, the status is %d, want %d", second, got, want)
		}
	}
}
