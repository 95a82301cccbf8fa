package ingest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	pushv1 "github.com/grafana/pyroscope/api/gen/proto/go/push/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/push/v1/pushv1connect"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

// series takes its labels as in "a=b c=d".
func series(labels string, profiles ...[]byte) *pushv1.RawProfileSeries {
	s := &pushv1.RawProfileSeries{}
	for pair := range strings.FieldsSeq(labels) {
		name, value, _ := strings.Cut(pair, "=")
		s.Labels = append(s.Labels, &typesv1.LabelPair{Name: name, Value: value})
	}
	for _, p := range profiles {
		s.Samples = append(s.Samples, &pushv1.RawSample{RawProfile: p})
	}
	return s
}

// pusher returns a call of the generated client, which Alloy uses.
func (f *fixture) pusher(opts ...connect.ClientOption) func(...*pushv1.RawProfileSeries) error {
	mux := http.NewServeMux()
	mux.Handle(PushHandler(f.Service))
	server := httptest.NewServer(mux)
	f.Cleanup(server.Close)
	client := pushv1connect.NewPusherServiceClient(server.Client(), server.URL, opts...)
	return func(all ...*pushv1.RawProfileSeries) error {
		_, err := client.Push(f.Context(), connect.NewRequest(&pushv1.PushRequest{Series: all}))
		return err
	}
}

func TestAlloysKindsOfOneTargetAreOneSession(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i, push := range []func(...*pushv1.RawProfileSeries) error{f.pusher(), f.pusher(connect.WithProtoJSON(), connect.WithSendGzip())} {
		const target = " service_name=api instance=a:6060 __meta_pod=x"
		at := noon.Add(time.Duration(i) * time.Second)
		check(t, push(
			series("__name__=process_cpu"+target, pprofOf(cpuTypes, at, 3), pprofOf(cpuTypes, at, 4)),
			series("__name__=memory __delta__=false"+target, pprofOf(heapTypes, at, 100, 64)),
			series("__name__=mutex __delta__=false"+target, pprofOf(contentionTypes, at, 1, 10)),
			series("__name__=godeltaprof_block"+target, pprofOf(contentionTypes, at, 1, 20)),
			series("__name__=goroutine:goroutine:count:goroutine:count"+target, pprofOf("goroutine/count", at, 9), nil),
		))
	}
	if all := f.sessions(store.Query{}); len(all) != 1 || all[0].Name != "api" || len(all[0].Labels) != 1 {
		t.Errorf("the sessions are %+v", all)
	}
	f.wantTotal(store.Query{Kind: store.CPU}, 14)
	f.wantTotal(store.Query{Kind: store.Heap, Type: "alloc_space"}, 200)
	f.wantTotal(store.Query{Kind: store.Mutex}, 20)
	f.wantTotal(store.Query{Kind: store.Block}, 40)
	f.wantTotal(store.Query{Kind: store.Goroutine}, 9)
}

func TestRawHeapProfilesAreSubtractedAcrossRestartsOfEitherSide(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for i, allocated := range []int64{100, 150, 170, 20} {
		if i == 2 {
			check(t, f.Close())
			f.Service = intake.New(f.st, f.opts)
		}
		check(t, f.pusher()(series("__name__=memory", pprofOf(heapTypes, noon.Add(time.Duration(i)*time.Second), allocated, 1))))
	}
	f.wantTotal(store.Query{Name: "unknown_service", Type: "alloc_space"}, 190)
}

func TestOneBadSeriesFailsThePushWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	push, cpu := f.pusher(), pprofOf(cpuTypes, noon, 1)
	half := gzipped(append([]byte("heap profile: 0: 0 [0: 0] @ heap/1048576\n"), strings.Repeat(strings.Repeat(" ", 1023)+"\n", 3<<10)...))
	for cause, bad := range map[string]*pushv1.RawProfileSeries{
		"not a pprof profile": series("", []byte("main 1")),
		"has no name":         series("=x", cpu),
		"--max-upload":        series("", half, half),
		"4096 profiles":       series("", make([][]byte, maxPushedProfiles)...),
	} {
		if err := push(series("", cpu), bad); connect.CodeOf(err) != connect.CodeInvalidArgument || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	for _, push := range []func(...*pushv1.RawProfileSeries) error{push, f.pusher(connect.WithProtoJSON())} {
		if err := push(series(strings.Repeat("= ", maxPushedParts))); !strings.Contains(fmt.Sprint(err), "series, labels and profiles") {
			t.Errorf("a message of too many parts: %v", err)
		}
	}
	err := f.pusher(connect.WithSendGzip())(series("", make([]byte, 5<<20)))
	if connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("a message that gunzips past the limit: %v", err)
	}
	f.wantTotal(store.Query{}, 0)
}
