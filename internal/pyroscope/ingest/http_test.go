package ingest

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

func TestEachWayToSendAProfile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	cpu := pprofOf(cpuTypes, noon, 30e6)
	zippedForm := formRequest("gzipped-form", "", "profile", string(cpu))
	body, _ := io.ReadAll(zippedForm.Body)
	zippedForm.Body = io.NopCloser(bytes.NewReader(gzipped(body)))
	zippedForm.Header.Set("Content-Encoding", "gzip")
	notAForm := request("called-a-form", "", []byte("main;work 3"))
	notAForm.Header.Set("Content-Type", "multipart/form-data")
	for _, r := range []*http.Request{
		request("raw", "format=pprof", cpu),
		request("unnamed-format", "", cpu),
		request("in-milliseconds", "units=milliseconds", []byte("main;work 30")),
		request("gzipped-twice", "format=pprof", gzipped(cpu)),
		formRequest("form", "", "profile", string(cpu)),
		zippedForm,
		notAForm,
		request("folded", "format=folded", []byte("main;work 1\nmain 2\n")),
		request("from-windows", "", []byte("\ufeffmain;work 1\r\nmain 2\r\n")),
		request("from-powershell", "", []byte("\xff\xfef\x00 \x003\x00")),
		request("gzipped-text", "", gzipped([]byte("main;work 3"))),
		request("fractions", "", []byte("main;work 2.6\nmain 0.4")),
		request("austin", "", []byte("# austin: 3.7.0\n# mode: cpu\nP1;T0:1;app.py:main:1 30000")),
		request("slow-sampler", "sampleRate=200", []byte("main;work 6")),
		request("lines", "format=lines", []byte("main;work\n\nmain;retry 7\r\nmain;work")),
	} {
		f.accept(r)
		f.wantTotal(store.Query{Name: r.URL.Query().Get("name"), Type: "cpu"}, 30e6)
	}
	f.wantTotal(store.Query{Name: "folded", Type: "samples"}, 3)
}

func TestRecordingsKeepTheirTotals(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.accept(request("py", "format=speedscope&from=1767355200", []byte(`{"shared": {"frames": [{"name": "main"}]}, "profiles": [
		{"type": "sampled", "name": "t", "unit": "seconds", "startValue": 0, "endValue": 3, "samples": [[0], [0]], "weights": [1, 2]}]}`)))
	f.wantTotal(store.Query{Name: "py", Since: noon, Until: noon.Add(time.Minute)}, 3e9)

	jfr, err := os.ReadFile(testenv.Corpus(t, "files", "jfr", "jdk17-two-threads.jfr"))
	check(t, err)
	f.accept(request("raw", "format=jfr", jfr))
	f.accept(formRequest("sdk", "format=jfr&spyName=javaspy", "jfr", string(gzipped(jfr)), "labels", string(gzipped(nil))))
	f.accept(request("unnamed", "", jfr))
	f.wantTotal(store.Query{Name: "unnamed", Kind: store.CPU, Type: "samples"}, 740)
	f.wantTotal(store.Query{Name: "raw", Kind: store.CPU, Type: "samples"}, 740)
	f.wantTotal(store.Query{Name: "sdk", Kind: store.CPU, Type: "samples"}, 740)
}

func TestTheEndOfANameSaysWhatATextCounts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for range 2 {
		for _, name := range []string{"my.app.wall", "my.app.alloc_space", "my.app.inuse_space", "my.app.mutex_count", "my.app.block_count", "my.app"} {
			f.accept(request(name, "", []byte("main 5")))
		}
	}
	f.wantTotal(store.Query{Name: "my.app", Kind: store.Wall}, 100e6)
	f.wantTotal(store.Query{Name: "my.app", Kind: store.CPU}, 100e6)
	f.wantTotal(store.Query{Name: "my.app", Type: "alloc_space/bytes"}, 10)
	f.wantTotal(store.Query{Name: "my.app", Type: "inuse_space/bytes"}, 5)
	f.wantTotal(store.Query{Name: "my.app", Kind: store.Mutex}, 10)
	f.wantTotal(store.Query{Name: "my.app", Kind: store.Block}, 10)
}

func TestUnitsAndAggregationSayWhatATextCounts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i, c := range []struct {
		query, selects string
		total          int64
	}{
		{"units=bytes&aggregationType=average", "inuse_space/bytes", 5},
		{"units=bytes&aggregationType=sum", "alloc_space/bytes", 10},
		{"units=objects&aggregationType=average", "inuse_objects/count", 5},
		{"units=goroutines", "goroutine/count", 5},
		{"units=lock_nanoseconds", "delay/nanoseconds", 10},
		{"units=microseconds&sampleRate=7", "cpu/nanoseconds", 10_000},
		{"units=widgets", "widgets/widgets", 10},
		{"aggregationType=average", "level", 5},
	} {
		for second := range 2 {
			f.accept(request(fmt.Sprint(i), fmt.Sprint(c.query, "&from=", noon.Unix()+int64(second)), []byte("main 5")))
		}
		f.wantTotal(store.Query{Name: fmt.Sprint(i), Type: c.selects}, c.total)
	}
}

func TestAnSDKsDeltasAreNotSubtractedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i, v := range []int64{100, 150, -30} {
		at := noon.Add(time.Duration(i) * time.Second)
		f.accept(formRequest("api", "", "profile", string(pprofOf(heapTypes, at, v, 64))))
		f.accept(formRequest("api", "", "profile", string(pprofOf(contentionTypes, at, 1, v)),
			"sample_type_config", `{"contentions": {"display-name": "mutex_count"}, "delay": {"display-name": "mutex_duration"}}`))
		f.accept(formRequest("api", "", "sample_type_config", `{"delay": {"display-name": "block_duration"}}`,
			"profile", string(pprofOf(contentionTypes, at, 1, 2*v))))
	}
	f.wantTotal(store.Query{Type: "alloc_space"}, 250)
	f.wantTotal(store.Query{Type: "inuse_space"}, 64)
	f.wantTotal(store.Query{Kind: store.Mutex, Type: "delay"}, 250)
	f.wantTotal(store.Query{Kind: store.Block, Type: "delay"}, 500)
}

func TestNamesBecomeSessions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.accept(request(" app { service_name=shop, path = /a=b, process.runtime.name=go, empty=, __name__=x, otel.scope.name=lib/go,} ", "spyName=gospy", []byte("main 1")))
	s := f.sessions(store.Query{})[0]
	if want := map[string]string{"path": "/a=b", "process.runtime.name": "go", "pyroscope_spy": "gospy"}; s.Name != "shop" || !maps.Equal(s.Labels, want) {
		t.Errorf("the session is %q %v, want shop %v", s.Name, s.Labels, want)
	}
	f.wantTotal(store.Query{Labels: []store.Matcher{store.LabelIs("otel.scope.name", "lib/go")}}, 10e6)
}

func TestWhenAProfileWasTaken(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	text, timeless := []byte("main 1"), pprofOf(cpuTypes, time.Time{}, 1)
	for i, c := range []struct {
		query    string
		body     []byte
		want     time.Time
		duration time.Duration
	}{
		{"from=1767355200&until=1767355210", text, noon, 10 * time.Second},
		{"from=1767355200000&until=1767355200500000", text, noon, time.Second / 2},
		{"from=1767355200000000001", text, noon.Add(1), 0},
		{"from=20260102&until=20260101", text, noon.Add(-12 * time.Hour), 0},
		{"until=1767355200", text, noon, 0},
		{"format=pprof&from=1767355200", timeless, noon, 0},
		{"format=pprof&from=1767355200", pprofOf(cpuTypes, time.Unix(0, 1767355999), 1), noon, 0},
		{"format=pprof&from=1700000000", pprofOf(cpuTypes, noon, 1), noon, 0},
	} {
		f.accept(request(fmt.Sprint(i), c.query, c.body))
		if p := f.profiles(store.Query{Name: fmt.Sprint(i)})[0]; !p.Time.Equal(c.want) || p.Duration != c.duration {
			t.Errorf("%s: %v for %v, want %v for %v", c.query, p.Time, p.Duration, c.want, c.duration)
		}
	}
	before := time.Now().Add(-time.Hour)
	f.accept(request("ago", "from=now-1h&until=now", text))
	if p := f.profiles(store.Query{Name: "ago"})[0]; p.Time.Before(before) || p.Time.After(time.Now().Add(-time.Hour)) || p.Duration != time.Hour {
		t.Errorf("the last hour is %v for %v", p.Time, p.Duration)
	}
}

func TestRefusalsNameTheCauseAndStoreNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	text, cpu := []byte("main 1"), pprofOf(cpuTypes, noon, 1)
	bomb := gzipped(make([]byte, 5<<20))
	cutForm := formRequest("api", "", "profile", string(cpu))
	cutForm.Body = io.NopCloser(io.LimitReader(cutForm.Body, cutForm.ContentLength-70))
	var manyLabels strings.Builder
	for i := range 129 {
		fmt.Fprintf(&manyLabels, "k%d=v,", i)
	}
	for _, c := range []struct {
		*http.Request
		status int
		cause  string
	}{
		{request("", "", text), 400, "write app or app{key=value}"},
		{request("my app", "", text), 400, "only letters"},
		{request("api{a=b", "", text), 400, "must end at the first }"},
		{request("api{a=b}c", "", text), 400, "must end at the first }"},
		{request("api{a}", "", text), 400, "write key=value"},
		{request("api{=b}", "", text), 400, "write key=value"},
		{request(strings.Repeat("a", 1025), "", text), 400, "limit is 1024"},
		{request("api{"+manyLabels.String()+"}", "", text), 400, "129 labels"},
		{request("api{a="+strings.Repeat("b", 9000)+"}", "", text), 400, "limit of 8192 bytes"},
		{request("api", "from=yesterday", text), 400, "write a Unix time"},
		{request("api", "from=now%2B1h", text), 400, "write a Unix time"},
		{request("api", "from=9999999999", text), 422, "2200"},
		{request("api", "format=trie", text), 422, "trie and tree"},
		{request("api", "", []byte("\x00\x01\x02")), 422, "no pprof, JFR or speedscope"},
		{request("api", "", []byte("main 9223372036854775807")), 422, "64 bits"},
		{request("api", "format=pprof", text), 422, "not a pprof profile"},
		{request("api", "format=pprof", cpu[:len(cpu)/2]), 422, "gunzip"},
		{request("api", "format=pprof", gzipped(gzipped(gzipped(cpu)))), 422, "more than 3 times"},
		{request("api", "format=jfr", text), 422, "JFR"},
		{request("api", "format=speedscope", text), 422, "speedscope"},
		{request("api", "format=pprof", bomb), 413, "--max-upload"},
		{request("api", "format=pprof", gzipped(bomb)), 413, "--max-upload"},
		{request("api", "format=pprof", bytes.Repeat([]byte{0x12, 0}, 1<<20+1)), 413, "samples, locations"},
		{request("api", "", make([]byte, 5<<20)), 413, "--max-upload"},
		{formRequest("api", "", "profile", string(bomb)), 413, "--max-upload"},
		{formRequest("api", "format=jfr", "jfr", "FLR\x00", "labels", string(bomb)), 413, "--max-upload"},
		{formRequest("api", "", "profile", string(cpu), "prev_profile", string(cpu)), 422, "upgrade the SDK"},
		{formRequest("api", "", "profile", string(cpu), "profile", string(cpu)), 422, "two profiles"},
		{formRequest("api", "", "file", string(cpu)), 422, `none named "profile"`},
		{formRequest("api", "", "profile", string(cpu), "sample_type_config", "{"), 422, "sample_type_config"},
		{cutForm, 422, "multipart"},
		{request("api", "format=pprof", nil), 200, ""},
		{formRequest("api", "", "profile", ""), 200, ""},
		{formRequest("api", "", "sample_type_config", "{}"), 200, ""},
	} {
		if status, body := f.answer(c.Request); status != c.status || !strings.Contains(body, c.cause) {
			t.Errorf("%.80s: %d %.200q, want %d and %q", c.URL, status, body, c.status, c.cause)
		}
	}
	if all := f.sessions(store.Query{}); len(all) > 0 {
		t.Errorf("they left %d sessions", len(all))
	}
}

func TestWhatIsLeftOutIsAnsweredLoggedAndCounted(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	f := newFixture(t, func(o *intake.Options, _ *store.Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	f.accept(request("api", "", []byte("main 1")))
	for range 2 {
		for cause, r := range map[string]*http.Request{
			"oops":            request("api", "", []byte("main;work 1\nmain 1\noops\n")),
			"negative values": request("api", "", pprofOf(cpuTypes, noon, -1)),
			"extra":           formRequest("api", "", "profile", string(pprofOf(cpuTypes, noon, 1)), "extra", "x"),
		} {
			if status, body := f.answer(r); status != http.StatusOK || !strings.Contains(body, cause) || strings.Count(log.String(), cause) != 1 {
				t.Errorf("%s: %d %q, and the log is %q", cause, status, body, &log)
			}
		}
	}
	if stats := f.Stats(); stats.Incomplete != 6 {
		t.Errorf("%+v", stats)
	}
}

func FuzzIngest(f *testing.F) {
	f.Add("name=api{a=b}&from=now-1h", "", []byte("main;work 1"))
	f.Add("name=api.alloc_space&format=lines", "", []byte("main;work"))
	f.Add("name=api&format=pprof&spyName=nodespy", "", pprofOf(heapTypes, noon, 1, 2))
	f.Add("name=api", "multipart/form-data; boundary=b", []byte("--b\r\nContent-Disposition: form-data; name=profile\r\n\r\nx\r\n--b--\r\n"))
	s := intake.New(nil, intake.Options{MaxBytes: 1 << 20})
	f.Fuzz(func(t *testing.T, query, contentType string, body []byte) {
		r := request("", "", body)
		r.URL.RawQuery = query
		r.Header.Set("Content-Type", contentType)
		in := s.Begin(t.Context())
		defer in.End()
		if err := read(in, r); err != nil && statusOf(err) >= 500 {
			t.Errorf("%d: %v", statusOf(err), err)
		}
	})
}
