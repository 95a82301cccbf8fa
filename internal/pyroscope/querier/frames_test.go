package querier_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"
	"google.golang.org/protobuf/encoding/protowire"
)

func field(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

// selectorWith encodes a frame filter as Grafana's data source does.
func selectorWith(filter string) *typesv1.StackTraceSelector {
	s := &typesv1.StackTraceSelector{}
	s.ProtoReflect().SetUnknown([]byte(field(3, filter)))
	return s
}

func TestGrafanasFrameFilter(t *testing.T) {
	f := newFixture(t)
	f.record("api", nil, cpu(1, stacks{"main;a;b": 1, "main;a": 2, "main;ab;idle": 4, "main;c": 8}))
	for filter, want := range map[string]int64{
		"":                              15,
		field(1, "a"):                   3,
		field(1, "a") + field(1, "b"):   1,
		field(1, "a") + field(2, "b"):   2,
		field(1, "."):                   0,
		field(3, "^a"):                  7,
		field(3, "^a") + field(4, "dl"): 3,
		field(1, "a") + field(3, "^a$"): 3,
	} {
		r := &stacksRequest{ProfileTypeID: cpuID, End: ms(10), StackTraceSelector: selectorWith(filter)}
		got := []int64{call(f, f.SelectMergeStacktraces, r).Flamegraph.Total, call(f, f.Diff, &querierv1.DiffRequest{Left: r, Right: r}).Flamegraph.RightTicks, 0, 0}
		for _, s := range call(f, f.SelectMergeProfile, &querierv1.SelectMergeProfileRequest{ProfileTypeID: cpuID, End: ms(10), StackTraceSelector: r.StackTraceSelector}).Sample { //nolint:staticcheck // clients still call it
			got[2] += s.Value[0]
		}
		for _, s := range call(f, f.SelectSeries, &seriesRequest{ProfileTypeID: cpuID, Start: ms(0), End: ms(10), Step: 10, StackTraceSelector: r.StackTraceSelector}).Series {
			got[3] += int64(s.Points[0].Value)
		}
		if !slices.Equal(got, []int64{want, want, want, want}) {
			t.Errorf("%q: a flame graph, a diff, a profile and a series give %v, want %d", filter, got, want)
		}
	}
	const side = `{"profileTypeID": "` + cpuID + `", "stackTraceSelector": {"frameFilter": {"excludeFunctionNames": ["a"]}}}`
	for _, c := range [][3]string{
		{"SelectMergeStacktraces", side, `"total":"12"`},
		{"Diff", `{"left": {"profileTypeID": "` + cpuID + `"}, "right": ` + side + `}`, `"leftTicks":"15","rightTicks":"12"`},
		{"SelectMergeStacktraces", strings.Replace(side, "excludeFunctionNames", "excludeFiles", 1), "excludeFiles"},
		{"SelectMergeStacktraces", strings.Replace(side, "frameFilter", "newer", 1), "newer"},
		{"SelectHeatmap", side, "stackTraceSelector"},
	} {
		reply, err := http.Post(f.server.URL+"/querier.v1.QuerierService/"+c[0], "application/json", strings.NewReader(c[1]))
		check(t, err)
		said, _ := io.ReadAll(reply.Body)
		if check(t, reply.Body.Close()); !strings.Contains(strings.ReplaceAll(string(said), " ", ""), c[2]) {
			t.Errorf("%s %s: got %s, want %s in it", c[0], c[1], said, c[2])
		}
	}
}

func TestWhatIsNotUnderstoodIsNeverIgnored(t *testing.T) {
	f := newFixture(t)
	newer, newerSelector := &stacksRequest{ProfileTypeID: cpuID}, &typesv1.StackTraceSelector{}
	newer.ProtoReflect().SetUnknown([]byte(field(99, "x")))
	newerSelector.ProtoReflect().SetUnknown([]byte(field(4, "x")))
	for cause, r := range map[string]*stacksRequest{
		"unimplemented: field 99 of SelectMergeStacktracesRequest": newer,
		"unimplemented: field 4 of StackTraceSelector":             {StackTraceSelector: newerSelector},
		"unimplemented: field 5 of StackFrameFilter":               {StackTraceSelector: selectorWith(field(5, "x"))},
		"unimplemented: the value 77 of format":                    {Format: 77},
		"invalid_argument: the frame filter: error parsing":        {StackTraceSelector: selectorWith(field(3, "["))},
		"invalid_argument: the frame filter has more than":         {StackTraceSelector: selectorWith(strings.Repeat(field(1, "a"), 61))},
	} {
		if _, err := f.Diff(t.Context(), connect.NewRequest(&querierv1.DiffRequest{Left: r, Right: r})); err == nil || !strings.HasPrefix(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestDottedNamesAreListedOnlyToClientsThatAllowThem(t *testing.T) {
	f := newFixture(t)
	f.record("api", labels{"process.runtime.name": "go"}, cpu(1, stacks{"main": 1}))
	for accept, want := range map[string]bool{"": false, "*/*; allow-utf8-labelnames=false": false, "text/plain, */*; allow-utf8-labelnames=true": true} {
		names, series := connect.NewRequest(&typesv1.LabelNamesRequest{}), connect.NewRequest(&querierv1.SeriesRequest{})
		names.Header().Set("Accept", accept)
		series.Header().Set("Accept", accept)
		listed, err := f.LabelNames(t.Context(), names)
		check(t, err)
		sets, err := f.Series(t.Context(), series)
		check(t, err)
		for _, said := range []string{listed.Msg.String(), sets.Msg.String()} {
			if strings.Contains(said, "process.runtime.name") != want || !strings.Contains(said, "service_name") {
				t.Errorf("Accept: %s: got %s", accept, said)
			}
		}
	}
}
