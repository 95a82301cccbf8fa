package querier_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/querier/v1/querierv1connect"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/internal/pyroscope/querier"
	"github.com/profstore/profstore/store"
)

const (
	cpuID   = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
	inUseID = "memory:inuse_space:bytes:space:bytes"
)

var (
	cpuTime = store.ValueType{Name: "cpu", Unit: "nanoseconds"}
	inUse   = store.ValueType{Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot}
)

type (
	stacksRequest = querierv1.SelectMergeStacktracesRequest
	seriesRequest = querierv1.SelectSeriesRequest
	labels        = map[string]string
)

// stacks maps a path such as "main;f" to a value. The path may go on with " key=value".
type stacks = map[string]int64

func at(seconds int) time.Time { return time.Date(2020, 1, 1, 0, 0, seconds, 0, time.UTC) }
func ms(seconds int) int64     { return at(seconds).UnixMilli() }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func profileOf(t store.ValueType, second int, values stacks) *store.Profile {
	p := &store.Profile{Kind: store.CPU, Time: at(second), Types: []store.ValueType{t}}
	if t.Unit == "bytes" {
		p.Kind = store.Heap
	}
	for text, v := range values {
		parts, sample := strings.Split(text, " "), store.Sample{Values: []int64{v}}
		for name := range strings.SplitSeq(parts[0], ";") {
			if name != "" {
				sample.Stack = &store.Stack{Frame: store.NewFrame(name), Caller: sample.Stack}
			}
		}
		for _, label := range parts[1:] {
			key, value, _ := strings.Cut(label, "=")
			sample.Labels = append(sample.Labels, store.Label{Key: key, Value: value})
		}
		p.Samples = append(p.Samples, sample)
	}
	return p
}

func cpu(second int, values stacks) *store.Profile { return profileOf(cpuTime, second, values) }

// A fixture is a store, served over loopback to the client that Grafana uses.
type fixture struct {
	*testing.T
	querierv1connect.QuerierServiceClient
	st     *store.Store
	server *httptest.Server
	log    *strings.Builder
}

func newFixture(t *testing.T) *fixture {
	st, err := store.Open(t.TempDir(), nil)
	check(t, err)
	var log strings.Builder
	mux := http.NewServeMux()
	mux.Handle(querier.Handler(st, slog.New(slog.NewTextHandler(&log, nil))))
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.Close()
		check(t, st.Close())
	})
	return &fixture{t, querierv1connect.NewQuerierServiceClient(server.Client(), server.URL), st, server, &log}
}

func (f *fixture) record(name string, own labels, profiles ...*store.Profile) {
	s, err := f.st.StartSession(store.SessionOptions{Name: name, Labels: own, Imported: true})
	check(f.T, err)
	for _, p := range profiles {
		_, err := s.WriteProfile(p)
		check(f.T, err)
	}
}

type method[In, Out any] = func(context.Context, *connect.Request[In]) (*connect.Response[Out], error)

func call[In, Out any](f *fixture, m method[In, Out], request *In) *Out {
	f.Helper()
	r := connect.NewRequest(request)
	r.Header().Set("Accept", "*/*; allow-utf8-labelnames=true")
	response, err := m(f.Context(), r)
	check(f.T, err)
	return response.Msg
}

func refusal[In, Out any](f *fixture, m method[In, Out], request *In) error {
	_, err := m(f.Context(), connect.NewRequest(request))
	return err
}

func (f *fixture) flame(r *stacksRequest) *querierv1.FlameGraph {
	f.Helper()
	return call(f, f.SelectMergeStacktraces, r).Flamegraph
}

// series writes each series as its labels, and then each point as second:value.
func (f *fixture) series(r *seriesRequest) string {
	f.Helper()
	var lines []string
	for _, s := range call(f, f.SelectSeries, r).Series {
		line := pairs(s.Labels)
		for _, p := range s.Points {
			line += fmt.Sprintf(" %v:%v", float64(p.Timestamp-ms(0))/1000, p.Value)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func pairs(all []*typesv1.LabelPair) string {
	var texts []string
	for _, l := range all {
		texts = append(texts, l.Name+"="+l.Value)
	}
	return "{" + strings.Join(texts, ",") + "}"
}

// decode reads one side of a flame graph back into self values, as a viewer does: a box is a
// callee of the one above it that spans it. It fails unless each box adds up.
func decode(t interface{ Fatalf(string, ...any) }, names []string, levels []*querierv1.Level, side, sides int) stacks {
	type box struct {
		path               string
		left, right, spare int64
	}
	found, width := stacks{}, 3*sides+1
	var above []*box
	for depth := 0; depth == 0 || len(above) > 0; depth++ {
		var values []int64
		if depth < len(levels) {
			values = levels[depth].Values
		}
		var row []*box
		for edge := int64(0); len(values) > 0; values = values[width:] {
			gap, total, self := values[3*side], values[3*side+1], values[3*side+2]
			b := &box{left: edge + gap, right: edge + gap + total, spare: total - self}
			if edge = b.right; gap < 0 || self < 0 {
				t.Fatalf("level %d has a negative number in %v", depth, values[:width])
			}
			for _, caller := range above {
				if total > 0 && caller.left <= b.left && b.right <= caller.right {
					b.path, caller.spare = strings.TrimPrefix(caller.path+";"+names[values[width-1]], ";"), caller.spare-total
				}
			}
			if row = append(row, b); self != 0 {
				found[b.path] += self
			}
		}
		for _, caller := range above {
			if caller.spare != 0 {
				t.Fatalf("the callees of %q miss its total by %d", caller.path, caller.spare)
			}
		}
		above = row
	}
	return found
}

func (f *fixture) stacks(r *stacksRequest) stacks {
	f.Helper()
	graph := f.flame(r)
	return decode(f.T, graph.Names, graph.Levels, 0, 1)
}

// want compares by how the two print.
func (f *fixture) want(what string, got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
