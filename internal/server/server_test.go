package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	pushv1 "github.com/grafana/pyroscope/api/gen/proto/go/push/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/push/v1/pushv1connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/querier/v1/querierv1connect"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/store"
)

func TestWhatIsUploadedComesBackInEveryProtocol(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	f.want(http.StatusOK, upload, "main;work 3")
	exported := f.want(http.StatusOK, "GET /export/pprof?name=api", "").body

	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	grpcClient := &http.Client{Transport: &http.Transport{Protocols: &h2c}}
	defer grpcClient.CloseIdleConnections()
	for name, c := range map[string]struct {
		*http.Client
		option connect.ClientOption
	}{"connect": {f.client, connect.WithSendGzip()}, "grpc": {grpcClient, connect.WithGRPC()}, "grpc-web": {f.client, connect.WithGRPCWeb()}} {
		pusher := pushv1connect.NewPusherServiceClient(c.Client, f.URL(), c.option)
		series := &pushv1.RawProfileSeries{
			Labels: []*typesv1.LabelPair{{Name: "service_name", Value: name}}, Samples: []*pushv1.RawSample{{RawProfile: []byte(exported)}},
		}
		request := connect.NewRequest(&pushv1.PushRequest{Series: []*pushv1.RawProfileSeries{series}})
		_, err := pusher.Push(t.Context(), request)
		check(t, err)
		request.Header().Set("Origin", "https://evil.test")
		if _, err := pusher.Push(t.Context(), request); connect.CodeOf(err) != connect.CodePermissionDenied || !strings.Contains(err.Error(), "another origin") {
			t.Errorf("%s: a refusal reads %v", name, err)
		}
		merged, err := querierv1connect.NewQuerierServiceClient(c.Client, f.URL(), c.option).SelectMergeStacktraces(t.Context(),
			connect.NewRequest(&querierv1.SelectMergeStacktracesRequest{
				ProfileTypeID: "process_cpu:cpu:nanoseconds:cpu:nanoseconds", LabelSelector: fmt.Sprintf("{service_name=%q}", name),
				Start: 1, End: time.Now().Add(time.Hour).UnixMilli(),
			}))
		if check(t, err); merged.Msg.GetFlamegraph().GetTotal() != 30e6 {
			t.Errorf("%s: %v", name, merged.Msg)
		}
	}
}

func TestStoredTextStaysTextInFilesAndLogs(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	name := url.QueryEscape("api{service_name=<script>alert(1)</script>\x1b[2J\nforged}")
	f.want(http.StatusOK, "POST /ingest?name="+name, "<html><script>alert(1)</script> 1")
	for file, want := range map[string]string{
		"session.json": "application/json", "firefox.json": "application/json", "markers.jsonl": "text/plain; charset=utf-8", "cpu.pb.gz": "application/octet-stream",
	} {
		h := f.want(http.StatusOK, "GET /files/sessions/1/"+file, "").header
		if h.Get("Content-Type") != want || h.Get("X-Content-Type-Options") != "nosniff" || !strings.Contains(h.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s has the headers %v", file, h)
		}
	}
	f.want(http.StatusNotFound, "GET /files/sessions/2/session.json", "")
	f.want(http.StatusNotFound, "GET /files/%2e%2e/meta", "")
	f.want(http.StatusMethodNotAllowed, "PUT /files/sessions/1/session.json", "{}")
	f.want(http.StatusMethodNotAllowed, "GET /ingest", "")
	f.want(http.StatusUnprocessableEntity, "POST /ingest?name="+name, "no count")
	if log := f.logged.String(); !strings.Contains(log, `\x1b[2J\nforged`) || !strings.Contains(log, "no line is a stack") {
		t.Errorf("the log is %q", log)
	}
}

func TestAFileThatCannotBeMadeSaysWhy(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	for range 2 {
		f.want(http.StatusOK, upload+"&sampleRate=1", "main 9000000000")
	}
	said := f.want(http.StatusInternalServerError, "GET /files/sessions/1/cpu.pb.gz", "").body
	if !strings.Contains(said, "exceeds 64 bits") || !strings.Contains(f.logged.String(), "exceeds 64 bits") {
		t.Errorf("it said %q, and the log is %q", said, &f.logged)
	}
	f.want(http.StatusOK, "GET /files/", "")
}

func TestMetricsCountRequestsUnderFixedNames(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	f.want(http.StatusOK, upload, stack)
	f.want(http.StatusOK, upload, stack)
	f.want(http.StatusBadRequest, "POST /ingest", stack)
	f.want(http.StatusNotFound, "GET /some/path", "")
	text := f.want(http.StatusOK, "GET /metrics", "").body
	for _, line := range []string{
		`profstore_http_requests_total{route="ingest",code="200"} 2`, `profstore_http_requests_total{route="ingest",code="400"} 1`,
		`profstore_http_requests_total{route="page",code="404"} 1`, `profstore_http_request_duration_seconds_bucket{route="ingest",le="+Inf"} 3`,
		"profstore_uploads_stored_total 2", "profstore_sessions_live 1", "profstore_store_max_bytes 1073741824", "profstore_store_healthy 1",
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("there is no line %s", line)
		}
	}
	syntax := regexp.MustCompile(`^(# HELP \w+ .+|# TYPE \w+ (counter|gauge|histogram)|\w+(\{\w+="[^"]+"(,\w+="[^"]+")*\})? [\d.e-]+)\n$`)
	for line := range strings.Lines(text) {
		if !syntax.MatchString(line) {
			t.Errorf("Prometheus cannot read %q", line)
		}
	}
}

func TestSlowClientsHoldNobodyUp(t *testing.T) {
	t.Parallel()
	f := start(t, Options{})
	var slow []slowUpload
	for i := range 20 {
		slow = append(slow, f.beginUpload(len(stack)))
		slow[i].want(http.StatusContinue)
	}
	f.want(http.StatusOK, upload, stack)
	fmt.Fprint(slow[0], stack)
	slow[0].want(http.StatusOK)

	fmt.Fprint(slow[1], "a 1")
	check(t, slow[1].Conn.(*net.TCPConn).CloseWrite())
	slow[1].want(http.StatusBadRequest)
	if f.samples() != 2 {
		t.Errorf("%d samples are stored", f.samples())
	}
}

func TestABodyThatIsTooLargeOrTooLateIsRefused(t *testing.T) {
	t.Parallel()
	f := start(t, Options{}, func(s *Server) { s.timeouts.request = 300 * time.Millisecond })
	f.beginUpload(1<<20 + 1).want(http.StatusRequestEntityTooLarge)
	late := f.beginUpload(len(stack))
	late.want(http.StatusContinue)
	late.want(http.StatusRequestTimeout)
}

func TestAClientThatStopsReadingIsCutOff(t *testing.T) {
	t.Parallel()
	f := start(t, Options{}, func(s *Server) { s.timeouts.stall = 50 * time.Millisecond })
	failed := make(chan error)
	server := httptest.NewServer(f.observe(newMetrics(f.Server, nil, nil), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, err := w.Write(make([]byte, 64<<20))
		failed <- err
	})))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	check(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
	if err := <-failed; !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the write gave %v", err)
	}
}

func TestShutdownFinishesUploadsAndClosesSessions(t *testing.T) {
	t.Parallel()
	f := start(t, Options{}, func(s *Server) { s.timeouts.shutdown = time.Minute })
	underWay := f.beginUpload(len(stack))
	underWay.want(http.StatusContinue)
	go func() { _ = f.stop() }() // it gives the same again below
	eventually(t, "the shutdown", func() bool { return strings.Contains(f.logged.String(), "shutting down") })
	fmt.Fprint(underWay, stack)
	underWay.want(http.StatusOK)
	check(t, f.stop())
	for s, err := range f.st.Sessions(t.Context(), store.Query{}) {
		if check(t, err); s.Status != store.Closed {
			t.Errorf("session %v is %v", s.ID, s.Status)
		}
	}
	if f.samples() != 1 {
		t.Errorf("%d samples are stored", f.samples())
	}
}

func TestShutdownDoesNotWaitForeverForAStuckClient(t *testing.T) {
	t.Parallel()
	f := start(t, Options{}, func(s *Server) { s.timeouts.shutdown = 10 * time.Millisecond })
	f.beginUpload(len(stack)).want(http.StatusContinue)
	if check(t, f.stop()); !strings.Contains(f.logged.String(), "cutting off") {
		t.Errorf("the log is %s", &f.logged)
	}
}

// issue writes a certificate for loopback and its key, and returns a client that trusts only that.
func issue(t *testing.T, opts Options, written time.Time) *http.Client {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	check(t, errors.Join(os.WriteFile(opts.CertFile, certPEM, 0o600), os.Chtimes(opts.CertFile, written, written),
		os.WriteFile(opts.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600)))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableKeepAlives: true}}
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	opts := Options{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	first := issue(t, opts, time.Unix(1e9, 0))
	f := start(t, opts)
	f.client = first
	f.want(http.StatusOK, upload, stack)

	check(t, os.WriteFile(opts.CertFile, []byte("half written"), 0o600))
	f.want(http.StatusOK, upload, stack)

	f.client = issue(t, opts, time.Unix(2e9, 0))
	f.want(http.StatusOK, upload, stack)
}
