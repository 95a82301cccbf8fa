package querier_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/querier/v1/querierv1connect"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

// explore makes the calls of Grafana's data source for a service, in its order, and compares
// the answers for each type with top's. It returns the totals.
func (f *fixture) explore(service string, start, end int64) map[string]int64 {
	f.Helper()
	f.want("the health check", call(f, f.ProfileTypes, &querierv1.ProfileTypesRequest{Start: 1000, End: 4000}).ProfileTypes, "[]")
	totals := map[string]int64{}
	for _, t := range call(f, f.ProfileTypes, &querierv1.ProfileTypesRequest{Start: start, End: end}).ProfileTypes {
		ofType := []string{`{__profile_type__="` + t.ID + `"}`}
		if names := call(f, f.LabelNames, &typesv1.LabelNamesRequest{Matchers: ofType, Start: start, End: end}).Names; !slices.Contains(names, "service_name") {
			f.Errorf("%s has the labels %q", t.ID, names)
		}
		services := call(f, f.LabelValues, &typesv1.LabelValuesRequest{Name: "service_name", Matchers: ofType, Start: start, End: end}).Names
		f.want("the services with "+t.ID, services, []string{service})

		stored, err := pyroscope.ParseType(t.ID)
		check(f.T, err)
		tree, err := f.st.CallTree(f.Context(), stored.Select(store.Query{Name: service, Since: time.UnixMilli(start), Until: time.UnixMilli(end)}))
		check(f.T, err)
		top, selector := analysis.NewTop(tree), `{service_name="`+service+`"}`

		request := &stacksRequest{ProfileTypeID: t.ID, LabelSelector: selector, Start: start, End: end, MaxNodes: new(int64(-1))}
		graph, selves := f.flame(request), map[string]int64{}
		for _, level := range graph.Levels[1:] {
			for box := range slices.Chunk(level.Values, 4) {
				selves[graph.Names[box[3]]] += box[2]
			}
		}
		f.want("the total of "+t.ID, graph.Total, top.Total)
		for _, function := range top.Functions {
			f.want(function.Name, selves[function.Name], function.Self)
		}

		var sum float64
		for _, s := range call(f, f.SelectSeries, &seriesRequest{
			ProfileTypeID: t.ID, LabelSelector: selector, Start: start, End: end, Step: float64(max(15, (end-start)/1e6)), ExemplarType: typesv1.ExemplarType_EXEMPLAR_TYPE_NONE,
		}).Series {
			for _, p := range s.Points {
				sum += p.Value
			}
		}
		if top.Averaged && (sum == 0) != (top.Total == 0) || !top.Averaged && int64(sum) != top.Total {
			f.Errorf("the points of %s add up to %v, and top has %d", t.ID, sum, top.Total)
		}
		totals[t.ID] = graph.Total
	}
	return totals
}

func (f *fixture) importFiles(name string, paths ...string) {
	result, err := importer.Run(f.Context(), importer.Options{StoreDir: f.st.Dir(), Name: name, Paths: paths})
	if check(f.T, err); len(result.Failed) > 0 {
		f.Fatal(result.Failed)
	}
}

func TestGrafanaSeesImportedFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.importFiles("api", filepath.Join(testenv.Root(), "cmd", "profstore", "testdata", "profiles"))
	totals := f.explore("api", ms(0), at(0).AddDate(20, 0, 0).UnixMilli())
	for _, id := range []string{cpuID, inUseID, "memory:alloc_space:bytes:space:bytes", "mutex:delay:nanoseconds:contentions:count", "block:delay:nanoseconds:contentions:count"} {
		if totals[id] <= 0 {
			t.Errorf("%s is not among %v", id, totals)
		}
	}
}

func TestGrafanaSeesTheRecorder(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	start := time.Now().Add(-time.Minute).UnixMilli()
	rec, err := recorder.Start(f.st.Dir(), &recorder.Options{Name: "self"})
	check(t, err)
	check(t, rec.Stop())
	if totals := f.explore("self", start, start+120_000); totals["goroutine:goroutine:count:goroutine:count"] == 0 {
		t.Errorf("there are no goroutines among %v", totals)
	}
}

func TestGrafanaSeesTimestampedSamplesInTheirBaseUnit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	s, err := f.st.StartSession(store.SessionOptions{Name: "node", Imported: true})
	check(t, err)
	sampling := &store.Sampling{Kind: store.Wall, Types: []store.ValueType{{Name: "wall", Unit: "milliseconds"}}}
	for i, route := range []string{"/a", "/b", "/a"} {
		check(t, s.WriteSample(store.TimedSample{
			Sampling: sampling, Time: at(i), Stack: store.NewStack(store.NewFrame("main")), Values: []int64{2}, Labels: []store.Label{{Key: "route", Value: route}},
		}))
	}
	f.want("totals", f.explore("node", ms(0), ms(10)), stacks{"wall:wall:nanoseconds:wall:nanoseconds": 6e6})
	f.want("routes", call(f, f.LabelValues, &typesv1.LabelValuesRequest{Name: "route"}).Names, "[/a /b]")
}

func TestAnEmptyStoreGivesEmptyAnswers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	request := &stacksRequest{ProfileTypeID: cpuID, LabelSelector: "{}", Start: ms(0), End: ms(10)}
	f.want("types", f.explore("none", ms(0), ms(10)), "map[]")
	f.want("the flame graph", f.flame(request).Levels[0].Values, "[0 0 0 0]")
	f.want("the series", f.series(&seriesRequest{ProfileTypeID: cpuID, Step: 1}), "")
	f.want("the heatmap", call(f, f.SelectHeatmap, &querierv1.SelectHeatmapRequest{ProfileTypeID: cpuID, Step: 1}).Series, "[]")
	f.want("the diff", call(f, f.Diff, &querierv1.DiffRequest{Left: request, Right: request}).Flamegraph.Total, 0)
	f.want("the profile", f.profile(&querierv1.SelectMergeProfileRequest{ProfileTypeID: cpuID}).Sample, "[]")
	f.want("ingested", call(f, f.GetProfileStats, &typesv1.GetProfileStatsRequest{}).DataIngested, false)

	f.record("api", nil, cpu(3, stacks{"a": 1}), cpu(5, stacks{"a": 1}))
	stats := call(f, f.GetProfileStats, &typesv1.GetProfileStatsRequest{})
	f.want("stats", []any{stats.DataIngested, stats.OldestProfileTime, stats.NewestProfileTime}, []any{true, ms(3), ms(5)})
}

func TestTextThatIsNotUTF8FailsNoAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	odd := profileOf(store.ValueType{Name: "\xff", Unit: "count"}, 1, stacks{"a": 1})
	f.record("a\xff", labels{"k\xff": "v\xff"}, cpu(1, stacks{"f\xff tag=\xff\xfe": 3, "g": 4}), odd)

	f.want("types", len(call(f, f.ProfileTypes, &querierv1.ProfileTypesRequest{}).ProfileTypes), 2)
	f.want("tags", call(f, f.LabelValues, &typesv1.LabelValuesRequest{Name: "tag"}).Names, "[��]")
	f.want("what was listed selects", f.stacks(&stacksRequest{ProfileTypeID: cpuID, LabelSelector: `{service_name="a�", tag="��"}`}), stacks{"f�": 3})
	f.want("groups", f.series(&seriesRequest{ProfileTypeID: cpuID, Step: 1, GroupBy: []string{"service_name"}}), "{service_name=a�} 1:7")
	call(f, f.LabelNames, &typesv1.LabelNamesRequest{})
	call(f, f.Series, &querierv1.SeriesRequest{})
	f.profile(&querierv1.SelectMergeProfileRequest{ProfileTypeID: cpuID})
}

func TestBadRequestsGetTheirCodeAndCause(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record("api", nil, cpu(0, stacks{"a": 1}), cpu(100, stacks{"a": 1}))
	f.record("huge", nil, cpu(200, stacks{"a": math.MaxInt64}), cpu(201, stacks{"a": math.MaxInt64}))
	f.record("odd", nil, profileOf(inUse, 1, stacks{"a": 1}), profileOf(store.ValueType{Name: "inuse_space", Unit: "bytes"}, 2, stacks{"a": 1}))
	flame := func(r *stacksRequest) error { return refusal(f, f.SelectMergeStacktraces, r) }
	selector := func(text string) error { return flame(&stacksRequest{ProfileTypeID: cpuID, LabelSelector: text}) }
	step := func(seconds float64) error {
		return refusal(f, f.SelectSeries, &seriesRequest{ProfileTypeID: cpuID, End: ms(101), Step: seconds})
	}
	diff := func(left, right *stacksRequest) error {
		return refusal(f, f.Diff, &querierv1.DiffRequest{Left: left, Right: right})
	}
	half := &stacksRequest{ProfileTypeID: cpuID, Start: ms(201)}
	for want, errs := range map[string][]error{
		"invalid_argument: profile type":       {flame(&stacksRequest{}), flame(&stacksRequest{ProfileTypeID: "cpu"})},
		"invalid_argument: the window":         {flame(&stacksRequest{ProfileTypeID: cpuID, Start: 2, End: 1}), refusal(f, f.ProfileTypes, &querierv1.ProfileTypesRequest{Start: -1})},
		"invalid_argument: label selector":     {selector("{"), selector("{a}"), selector(`{a=b}`), selector(`{a="b`), selector(`{a="b" c="d"}`), selector(`{,}`), selector(`a="b"`), selector(`{} x`)},
		"is no escape":                         {selector(`{a=~"\d"}`)},
		"error parsing regexp":                 {selector(`{a=~"("}`), selector(`{a=~"x)|(y"}`)},
		"limit of 32 KiB":                      {selector(`{a="` + strings.Repeat("x", 40_000) + `"}`)},
		"limit of 100 matchers":                {selector("{" + strings.Repeat(`a="",`, 101) + "}")},
		"invalid_argument: the step":           {step(0), step(-1), step(0.0009), step(math.NaN()), step(math.Inf(1))},
		"resource_exhausted: too many points":  {step(0.001)},
		"invalid_argument: 33 label names":     {refusal(f, f.SelectSeries, &seriesRequest{ProfileTypeID: cpuID, Step: 1, GroupBy: make([]string, 33)})},
		"invalid_argument: name the label":     {refusal(f, f.LabelValues, &typesv1.LabelValuesRequest{})},
		"invalid_argument: span_id":            {flame(&stacksRequest{ProfileTypeID: cpuID, SpanSelector: []string{".*"}})},
		"invalid_argument: profile ID":         {flame(&stacksRequest{ProfileTypeID: cpuID, ProfileIdSelector: []string{"12"}})},
		"invalid_argument: a diff needs":       {diff(half, nil)},
		"invalid_argument: the two sides":      {diff(half, &stacksRequest{ProfileTypeID: inUseID})},
		"out_of_range":                         {selector(`{service_name="huge"}`), diff(half, half)},
		"failed_precondition: these values":    {flame(&stacksRequest{ProfileTypeID: inUseID})},
		"unimplemented: the format":            {flame(&stacksRequest{ProfileTypeID: cpuID, Format: querierv1.ProfileFormat_PROFILE_FORMAT_DOT})},
		"unimplemented: queries are not run a": {flame(&stacksRequest{ProfileTypeID: cpuID, Async: &querierv1.AsyncQueryRequest{RequestId: "1"}})},
	} {
		for i, err := range errs {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("case %d of %q: %v", i, want, err)
			}
		}
	}
	check(t, f.st.Close())
	f.want("once the store is closed", connect.CodeOf(selector("")), connect.CodeUnavailable)
}

func TestJSONAndGzip(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record("api", nil, cpu(1, stacks{"a": 7}))
	post := func(body string) (int, string) {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := io.WriteString(w, body)
		check(t, err)
		check(t, w.Close())
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.server.URL+querierv1connect.QuerierServiceSelectMergeStacktracesProcedure, &zipped)
		check(t, err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		check(t, err)
		return response.StatusCode, strings.ReplaceAll(string(answer), " ", "")
	}
	if status, answer := post(`{"profileTypeID": "` + cpuID + `", "labelSelector": "{}"}`); status != http.StatusOK || !strings.Contains(answer, `"total":"7"`) {
		t.Errorf("%d %s", status, answer)
	}
	if status, answer := post("{" + strings.Repeat(" ", 2<<20) + "}"); !strings.Contains(answer, "resource_exhausted") {
		t.Errorf("a request that unzips to 2 MiB: %d %s", status, answer)
	}
}

func TestDamageFailsNoAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record("api", nil, cpu(1, stacks{"a": 7}))
	chunks, err := filepath.Glob(filepath.Join(f.st.Dir(), "chunks", "*"))
	check(t, err)
	newest, err := os.OpenFile(slices.Max(chunks), os.O_WRONLY, 0)
	check(t, err)
	_, err = newest.WriteString("no longer a header") // the blocks after it can still be read
	check(t, errors.Join(err, newest.Close()))
	if _, err := f.st.CallTree(t.Context(), store.Query{}); !errors.Is(err, store.ErrPartial) {
		t.Fatalf("the store is not damaged: %v", err)
	}
	f.want("stacks", f.stacks(&stacksRequest{ProfileTypeID: cpuID}), stacks{"a": 7})
	f.want("series", f.series(&seriesRequest{ProfileTypeID: cpuID, Step: 1}), "{} 1:7")
	f.server.Close() // which waits for the handlers
	f.want("warnings", strings.Count(f.log.String(), "a query met damage"), 2)
}
