package querier_test

import (
	"errors"
	"strings"
	"testing"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/internal/storetest"
	"github.com/profstore/profstore/store"
)

func TestAnswersAreTheSameFromRecordsAndFromSummaries(t *testing.T) {
	t.Parallel()
	const day = 24 * 3600
	f := newFixture(t)
	s, err := f.st.StartSession(store.SessionOptions{Name: "api", Imported: true})
	check(t, err)
	for _, second := range []int{1, 2, day, day + 1, 2*day + 5} { // one is at the very end of a step
		_, err := s.WriteProfile(cpu(second, stacks{"a;b route=x": 3, "a;c route=y": 4}))
		check(t, err)
	}
	check(t, s.Close())
	sums := &seriesRequest{ProfileTypeID: cpuID, Start: ms(0), End: ms(3 * day), Step: day, GroupBy: []string{"route"}}
	graph := &stacksRequest{ProfileTypeID: cpuID, LabelSelector: `{service_name="api"}`}
	want := func(stage, series, warning string) {
		f.want(stage, f.series(sums), series)
		f.want(stage, f.stacks(graph), stacks{"a;b": 15, "a;c": 20})
		f.want(stage, call(f, f.LabelValues, &typesv1.LabelValuesRequest{Name: "route"}).Names, []string{"x", "y"})
		f.want(stage, len(call(f, f.ProfileTypes, &querierv1.ProfileTypesRequest{}).ProfileTypes), 1)
		response, err := f.SelectMergeStacktraces(t.Context(), connect.NewRequest(graph))
		check(t, err)
		if got := response.Header().Get("Profstore-Warning"); !strings.Contains(got, warning) || warning == "" && got != "" {
			t.Errorf("%s: the warning is %q", stage, got)
		}
	}
	const exact = "{route=x} 86400:9 172800:3 259200:3; {route=y} 86400:12 172800:4 259200:4"
	want("from records", exact, "")
	_, err = f.st.SetLimits(store.Limits{MaxBytes: 1 << 20})
	check(t, errors.Join(err, f.st.Reindex(t.Context())))
	want("from both", exact, "")

	storetest.Flood(t, f.st, "api")
	// The profile at the end of a step now shares a summary with the next.
	want("from summaries", "{route=x} 86400:6 172800:6 259200:3; {route=y} 86400:8 172800:8 259200:4", "rests on their summaries")
}
