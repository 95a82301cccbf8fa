package server

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"
)

const (
	push         = "POST " + pushPath + "Push"
	profileTypes = "POST " + querierPath + "ProfileTypes"
	asJSON       = "Content-Type: application/json"
)

func TestOtherMachinesNeedATokenOrAnOptOut(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if s, err := Listen(Options{Address: address}); !errors.Is(err, ErrExposed) {
			t.Errorf("%s: %v, %v", address, s, err)
		}
	}
}

func TestARenamedPageCannotReachLoopback(t *testing.T) {
	t.Parallel()
	f := start(t, Options{Hosts: []string{"Profiles.Test"}})
	for _, host := range []string{"localhost:4040", "LOCALHOST.", "app.localhost", "127.0.0.1", "[::1]:4040", "profiles.test:443"} {
		f.want(http.StatusOK, "GET /api/sessions", "", "Host: "+host)
	}
	for _, host := range []string{"evil.test", "localhost.evil.test", "127.0.0.1.evil.test", "notlocalhost", "0.0.0.0"} {
		for _, request := range []string{"GET /", "GET /ready", "GET /api/sessions", "GET /export/pprof", "GET /files/", upload, push} {
			f.want(http.StatusForbidden, request, stack, "Host: "+host)
		}
	}
	if f.samples() != 0 || !strings.Contains(f.logged.String(), "--allow-host") {
		t.Errorf("%d samples are stored, and the log is %s", f.samples(), &f.logged)
	}
}

func TestOffLoopbackNamesAreCheckedOnlyIfTheyAreGiven(t *testing.T) {
	open, named := &Server{}, &Server{opts: Options{Hosts: []string{"profiles.test"}}}
	if !open.isOwnName("any.test") || named.isOwnName("any.test") || !named.isOwnName("profiles.test") || !named.isOwnName("192.0.2.1") {
		t.Error("the wrong names pass")
	}
}

func TestOtherOriginsCannotWriteOrRead(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	for _, header := range []string{"Origin: https://evil.test", "Origin: null", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"} {
		f.want(http.StatusForbidden, upload, stack, header)
		f.want(http.StatusForbidden, push, "{}", header, asJSON)
	}
	f.want(http.StatusOK, upload, stack, "Origin: "+f.URL())
	if f.samples() != 1 {
		t.Errorf("%d samples are stored", f.samples())
	}
	const viewer = "https://profiler.firefox.com"
	for _, c := range []struct{ path, origin, allowed string }{
		{"/export/firefox", viewer, viewer}, {"/api/sessions", viewer, ""}, {"/files/", viewer, ""}, {"/metrics", viewer, ""},
	} {
		a := f.want(http.StatusOK, "GET "+c.path, "", "Origin: "+c.origin, "Sec-Fetch-Site: cross-site")
		if got := a.header.Get("Access-Control-Allow-Origin"); got != c.allowed {
			t.Errorf("%s may be read by %q", c.path, got)
		}
	}
}

func TestATokenGuardsAllButTheProbeAndThePreflight(t *testing.T) {
	t.Parallel()
	f := start(t, Options{Token: "s3cret"})
	basic := func(credentials string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
	}
	for _, c := range []struct{ request, body string }{
		{upload, stack}, {"POST /pyroscope/ingest?name=api", stack}, {push, "{}"}, {profileTypes, "{}"},
		{"GET /", ""}, {"GET /api/sessions", ""}, {"GET /export/folded", ""}, {"GET /export/firefox", ""}, {"GET /files/sessions/", ""}, {"GET /metrics", ""},
	} {
		for _, wrong := range []string{"Accept: */*", "Authorization: Bearer s3cre", "Authorization: s3cret", basic("s3cret:")} {
			if a := f.want(http.StatusUnauthorized, c.request, c.body, wrong, asJSON); !strings.HasPrefix(a.header.Get("WWW-Authenticate"), "Basic") {
				t.Errorf("%s does not ask a browser to sign in", c.request)
			}
		}
		f.want(http.StatusOK, c.request, c.body, "Authorization: bearer s3cret", asJSON)
		f.want(http.StatusOK, c.request, c.body, basic("anybody:s3cret"), asJSON)
	}
	f.want(http.StatusOK, "GET /ready", "")
	f.want(http.StatusUnauthorized, "GET /ready/../metrics", "")
	f.want(http.StatusUnauthorized, "OPTIONS /api/sessions", "")
	preflight := f.ask("OPTIONS /export/firefox", "", "Origin: https://profiler.firefox.com", "Access-Control-Request-Method: GET")
	if preflight.status >= 300 || preflight.header.Get("Access-Control-Allow-Origin") == "" {
		t.Errorf("the preflight got %+v", preflight)
	}
	if log := f.logged.String(); f.samples() != 4 || strings.Contains(log, "s3cre") || strings.Count(log, "status=401") != 2 {
		t.Errorf("%d samples are stored, and the log is %s", f.samples(), log)
	}
}
