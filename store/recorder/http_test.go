package recorder_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	httppprof "net/http/pprof"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

// send returns the response to a request, and its body.
func send(t *testing.T, server *httptest.Server, method, path, body string, header ...string) (response http.Response, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, strings.NewReader(body))
	check(t, err)
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	got, err := server.Client().Do(request)
	check(t, err)
	defer got.Body.Close()
	data, err := io.ReadAll(got.Body)
	check(t, err)
	return *got, string(data)
}

func attr(m store.Marker, key string) string {
	if i := slices.IndexFunc(m.Attrs, func(a markers.Attr) bool { return a.Key == key }); i >= 0 {
		return m.Attrs[i].Value.String()
	}
	return ""
}

// lastMarkers returns the last marker of each name.
func lastMarkers(t *testing.T, st *store.Store) map[string]store.Marker {
	t.Helper()
	byName := map[string]store.Marker{}
	for _, m := range collect(t, st.Markers(t.Context(), store.Query{})) {
		byName[m.Name] = m
	}
	return byName
}

// auth hides the router, and passes on a copy of the request.
func auth(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r.Clone(r.Context())) })
}

func TestPprofWorksInEveryArrangement(t *testing.T) {
	start(t, nil)
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/profile", httppprof.Profile)
	for name, c := range map[string]struct {
		handler http.Handler
		path    string
	}{
		"an admin port":   {recorder.AllowPprof(mux), "/debug/pprof/profile"},
		"behind auth":     {recorder.Middleware(auth(recorder.AllowPprof(mux))), "/debug/pprof/profile"},
		"under a prefix":  {recorder.AllowPprof(http.StripPrefix("/admin", mux)), "/admin/debug/pprof/profile"},
		"at its own path": {recorder.AllowPprof(http.HandlerFunc(httppprof.Profile)), "/cpu"},
	} {
		// The request has ended already, so the profile ends at once.
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		w := httptest.NewRecorder()
		c.handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, c.path, nil))
		if _, err := profile.Parse(w.Body); w.Code != http.StatusOK || err != nil {
			t.Errorf("%s: status %d, %v", name, w.Code, err)
		}
	}
}

func TestMiddlewareOffersJustWhatTheServerDoes(t *testing.T) {
	describe := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, flushes := w.(http.Flusher)
		_, hijacks := w.(http.Hijacker)
		_, pushes := w.(http.Pusher)
		fmt.Fprint(w, flushes, hijacks, pushes, http.NewResponseController(w).SetWriteDeadline(time.Time{}) == nil)
	})
	for _, http2 := range []bool{false, true} {
		mux := http.NewServeMux()
		mux.Handle("/plain", describe)
		mux.Handle("/plain/recorded", recorder.Middleware(describe))
		mux.Handle("/timeout", http.TimeoutHandler(describe, time.Minute, ""))
		mux.Handle("/timeout/recorded", http.TimeoutHandler(recorder.Middleware(describe), time.Minute, ""))
		server := httptest.NewUnstartedServer(mux)
		server.EnableHTTP2 = http2
		server.StartTLS()
		for _, path := range []string{"/plain", "/timeout"} {
			_, want := send(t, server, http.MethodGet, path, "")
			if _, got := send(t, server, http.MethodGet, path+"/recorded", ""); got != want {
				t.Errorf("%s, HTTP/2 %v: got %s, want %s", path, http2, got, want)
			}
		}
		server.Close()
	}
}

func TestMaxBytesReaderStillClosesTheConnection(t *testing.T) {
	const limit = 512 // the first read of io.ReadAll
	read := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		}
	})
	for _, limit := range []int64{10, limit - 1, limit, 5000} {
		server := httptest.NewServer(recorder.Middleware(http.MaxBytesHandler(read, limit)))
		for _, size := range []int64{1, limit, limit + 2, 3 * limit} {
			if response, _ := send(t, server, http.MethodPost, "/", strings.Repeat("x", int(size))); response.Close != (size > limit) {
				t.Errorf("%d bytes of %d: closed is %v", size, limit, response.Close)
			}
		}
		server.Close()
	}
}

func TestTheFilesOfAFormAreStillRemoved(t *testing.T) {
	start(t, nil)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	var form bytes.Buffer
	writer := multipart.NewWriter(&form)
	file, err := writer.CreateFormFile("upload", "name")
	check(t, err)
	_, err = io.WriteString(file, "content")
	check(t, errors.Join(err, writer.Close()))
	server := httptest.NewServer(recorder.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.ParseMultipartForm(0))
	})))
	_, parsed := send(t, server, http.MethodPost, "/", form.String(), "Content-Type", writer.FormDataContentType())
	server.Close()
	if left, err := os.ReadDir(scratch); parsed != "<nil>" || err != nil || len(left) > 0 {
		t.Errorf("parsing gave %s, and left %v (%v)", parsed, left, err)
	}
}

func TestARequestHasItsRouteItsIDsAndItsLogLines(t *testing.T) {
	_, st := start(t, &recorder.Options{CPUInterval: 50 * time.Millisecond, SlowThreshold: time.Nanosecond})
	mux := http.NewServeMux()
	mux.HandleFunc("GET /cart/{id}", func(w http.ResponseWriter, r *http.Request) {
		ctx, span := recorder.BeginContext(r.Context(), nil, "load")
		slog.New(recorder.LogHandler(nil)).InfoContext(ctx, "loading")
		span.End()
		recorder.MarkContext(r.Context(), nil, "loaded")
		runtime.KeepAlive(spin())
		stack := make([]byte, 64)
		fmt.Fprint(w, recorder.ID(r.Context()), " ", span.ID(), " ", string(stack[:runtime.Stack(stack, false)]))
	})
	server := httptest.NewServer(recorder.MiddlewareWithRoutes(auth(mux), recorder.RoutesOf(mux)))
	defer server.Close()
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	var said string
	eventually(t, "CPU samples with the route", func() bool {
		_, said = send(t, server, http.MethodGet, "/cart/7", "", "traceparent", "00-"+traceID+"-00f067aa0ba902b7-01", "X-Request-ID", "abc")
		return spentIn(t, st, store.Query{Labels: []store.Matcher{store.LabelIs("route", "GET /cart/{id}")}}, "spin") > 0
	})
	got, words := lastMarkers(t, st), strings.Fields(said)
	request := got["GET /cart/{id}"]
	if attr(request, "trace_id") != traceID || attr(request, "request_id") != "abc" || attr(request, "goroutine") != words[3] {
		t.Errorf("the request has %v, and said %q", request.Attrs, said)
	}
	if words[0] == words[1] || attr(got["loaded"], "part_of") != words[0] || attr(got["INFO"], "part_of") != words[1] {
		t.Errorf("the IDs are %v, but the marker has %v and the log line %v", words[:2], got["loaded"].Attrs, got["INFO"].Attrs)
	}
}

func TestOnlyASoundTraceParentIsKept(t *testing.T) {
	_, st := start(t, nil)
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	for header, want := range map[string]string{
		"00-" + id + "-00f067aa0ba902b7-01":                          id,
		" 01-" + strings.ToUpper(id) + "-00f067aa0ba902b7-01-more":   id,
		"00-" + strings.Repeat("0", 32) + "-00f067aa0ba902b7-01":     "",
		"00-4bf92f3577b34da6\x1b[2J929d0e0e4736-00f067aa0ba902b7-01": "",
		"00-" + id: "",
	} {
		check(t, recorder.Do(t.Context(), recorder.Request{Route: "job", TraceParent: header}, func(context.Context) error { return nil }))
		if got := attr(lastMarkers(t, st)["job"], "trace_id"); got != want {
			t.Errorf("%q gave %q", header, got)
		}
	}
}

//go:noinline
func faultyHandler(http.ResponseWriter, *http.Request) { panic("out of tea") }

func TestFailuresAreRecordedAndPassedOn(t *testing.T) {
	_, st := start(t, nil)
	var logged bytes.Buffer
	server := httptest.NewUnstartedServer(recorder.Middleware(http.HandlerFunc(faultyHandler)))
	server.Config.ErrorLog = log.New(&logged, "", 0)
	server.Start()
	if response, err := server.Client().Get(server.URL); err == nil {
		t.Error("the panic was swallowed", response.Body.Close())
	}
	server.Close()
	if err := recorder.Do(t.Context(), recorder.Request{Route: "job"}, func(context.Context) error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("Do returned %v", err)
	}
	got := lastMarkers(t, st)
	if m := got["request"]; attr(m, "error") != "panic: out of tea" || !strings.HasSuffix(m.Stack.Frame.Names()[0], ".faultyHandler") || attr(got["job"], "error") != "EOF" {
		t.Errorf("got %+v", got)
	}
	if text := logged.String(); !strings.Contains(text, "out of tea") || !strings.Contains(text, "faultyHandler") {
		t.Errorf("the server logged %s", text)
	}
}
