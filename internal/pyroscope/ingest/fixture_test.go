package ingest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

// A fixture is a Service on a store of its own, which is verified at the end.
type fixture struct {
	*testing.T
	*intake.Service
	opts intake.Options
	st   *store.Store
}

func newFixture(t *testing.T, changes ...func(*intake.Options, *store.Options)) *fixture {
	opts, storeOpts := intake.Options{MaxBytes: 4 << 20, MaxSessions: 100, Timeout: time.Hour, Log: slog.New(slog.DiscardHandler)}, store.Options{}
	for _, change := range changes {
		change(&opts, &storeOpts)
	}
	st, err := store.Open(t.TempDir(), &storeOpts)
	check(t, err)
	f := &fixture{t, intake.New(st, opts), opts, st}
	t.Cleanup(func() {
		closeErr := f.Close()
		found, err := st.Verify(context.Background())
		if err := errors.Join(closeErr, err, st.Close()); err != nil || len(found.Damage) > 0 {
			t.Errorf("at the end: %v, %v", err, found.Damage)
		}
	})
	return f
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// request takes the name as a client has it, and the other parameters as a query.
func request(name, query string, body []byte) *http.Request {
	return httptest.NewRequest(http.MethodPost, "/ingest?name="+url.QueryEscape(name)+"&"+query, bytes.NewReader(body))
}

// formRequest takes the name and the content of each field in turn.
func formRequest(name, query string, fields ...string) *http.Request {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(fields); i += 2 {
		_ = form.WriteField(fields[i], fields[i+1])
	}
	_ = form.Close()
	r := request(name, query, body.Bytes())
	r.Header.Set("Content-Type", form.FormDataContentType())
	return r
}

func (f *fixture) answer(r *http.Request) (status int, body string) {
	w := httptest.NewRecorder()
	Handler(f.Service).ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func (f *fixture) accept(r *http.Request) {
	f.Helper()
	if status, body := f.answer(r); status != http.StatusOK {
		f.Fatalf("%s: %d %s", r.URL, status, body)
	}
}

func (f *fixture) sessions(q store.Query) (all []store.SessionInfo) {
	f.Helper()
	for s, err := range f.st.Sessions(f.Context(), q) {
		check(f.T, err)
		all = append(all, s)
	}
	return all
}

func (f *fixture) profiles(q store.Query) (all []store.StoredProfile) {
	f.Helper()
	for p, err := range f.st.Profiles(f.Context(), q) {
		check(f.T, err)
		all = append(all, p)
	}
	return all
}

func (f *fixture) total(q store.Query) int64 {
	f.Helper()
	tree, err := f.st.CallTree(f.Context(), q)
	if errors.Is(err, store.ErrNoData) {
		return 0
	}
	check(f.T, err)
	return tree.Total
}

func (f *fixture) wantTotal(q store.Query, want int64) {
	f.Helper()
	if got := f.total(q); got != want {
		f.Errorf("the total of %q %s %s %v is %d, want %d", q.Name, q.Kind, q.Type, q.Labels, got, want)
	}
}

// pprofOf returns a gzipped profile with one stack. types is as in "samples/count cpu/nanoseconds".
func pprofOf(types string, at time.Time, values ...int64) []byte {
	fn := &profile.Function{ID: 1, Name: "main.work"}
	l := &profile.Location{ID: 1, Line: []profile.Line{{Function: fn}}}
	p := &profile.Profile{Function: []*profile.Function{fn}, Location: []*profile.Location{l}}
	if !at.IsZero() {
		p.TimeNanos = at.UnixNano()
	}
	for t := range strings.FieldsSeq(types) {
		name, unit, _ := strings.Cut(t, "/")
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	if len(values) > 0 {
		p.Sample = []*profile.Sample{{Location: p.Location, Value: values}}
	}
	var file bytes.Buffer
	_ = p.Write(&file)
	return file.Bytes()
}

const (
	cpuTypes        = "cpu/nanoseconds"
	heapTypes       = "alloc_space/bytes inuse_space/bytes"
	contentionTypes = "contentions/count delay/nanoseconds"
)

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}
