package querier_test

import (
	"fmt"
	"testing"

	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/store"
)

func TestAPointCoversTheStepBeforeIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var profiles []*store.Profile
	for second, v := range map[int]int64{2: 1, 3: 2, 4: 4, 13: 8, 14: 16, 39: 32, 40: 64} {
		profiles = append(profiles, cpu(second, stacks{"a": v}))
	}
	f.record("api", nil, profiles...)
	r := &seriesRequest{ProfileTypeID: cpuID, Start: ms(3), End: ms(40), Step: 10}
	f.want("sums", f.series(r), "{} 3:2 13:12 23:16 43:32")
	r.Aggregation = typesv1.TimeSeriesAggregationType_TIME_SERIES_AGGREGATION_TYPE_AVERAGE.Enum()
	f.want("averages", f.series(r), "{} 3:2 13:6 23:16 43:32")
	f.want("a fraction of a second", f.series(&seriesRequest{ProfileTypeID: cpuID, Start: ms(2), End: ms(4), Step: 0.3}), "{} 2:1 3.2:2")
}

func TestGroups(t *testing.T) {
	f := newFleet(t)
	by := func(limit int64, keys ...string) string {
		return f.series(&seriesRequest{ProfileTypeID: cpuID, Start: ms(0), Step: 10, GroupBy: keys, Limit: &limit})
	}
	f.want("by service", by(0, "service_name"), "{service_name=api} 10:15; {service_name=db} 50:16")
	f.want("by two", by(0, "route", "env", "route"), "{} 50:16; {env=dev,route=/own} 10:8; {env=prod} 10:4; {env=prod,route=/a} 10:1; {env=prod,route=/b} 10:2")
	f.want("the top two", by(2, "env"), "{} 50:16; {env=dev} 10:8")
	f.want("by a label that nothing has", by(0, "name"), "{} 10:15 50:16")

	f.record("deep", nil, cpu(60, stacks{"x;y": 1, "x;y;z": 2, "x": 4}))
	f.want("at a call site", f.series(&seriesRequest{ProfileTypeID: cpuID, Start: ms(60), Step: 10, StackTraceSelector: site("x", "y")}), "{} 60:3")
}

func TestTheTopFewOfManyValues(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var profiles []*store.Profile
	for second := range 500 { // as a grid, 5,000,000 points
		values := stacks{}
		for i := range 20 {
			values[fmt.Sprint("a user=", second*20+i)] = int64(second*20 + i)
		}
		profiles = append(profiles, cpu(second, values))
	}
	f.record("api", nil, profiles...)
	f.want("the top", f.series(&seriesRequest{ProfileTypeID: cpuID, Step: 1, GroupBy: []string{"user"}, Limit: new(int64(2))}), "{user=9999} 499:9999; {user=9998} 499:9998")
}

func TestALevelDoesNotDependOnTheStep(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for pod := range 3 {
		var profiles []*store.Profile
		for second := 0; second <= 60; second += 15 {
			profiles = append(profiles, profileOf(inUse, second, stacks{"a": 1000}))
		}
		f.record("api", labels{"pod": fmt.Sprint(pod)}, profiles...)
	}
	for step, want := range map[float64]string{60: "{} 0:3000 60:3000", 20: "{} 0:3000 20:3000 40:3000 60:3000", 10: "{} 0:3000 10:3000 20:3000 30:3000 40:3000 50:3000 60:3000"} {
		f.want("the level", f.series(&seriesRequest{ProfileTypeID: inUseID, Start: ms(0), End: ms(60), Step: step}), want)
	}
	f.want("by pod", f.series(&seriesRequest{ProfileTypeID: inUseID, LabelSelector: `{pod!="2"}`, Start: ms(0), End: ms(60), Step: 60, GroupBy: []string{"pod"}}),
		"{pod=0} 0:1000 60:1000; {pod=1} 0:1000 60:1000")
	f.want("the flame graph", f.flame(&stacksRequest{ProfileTypeID: inUseID}).Total, 3000)
}

func TestAnExemplarLeadsToItsProfile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	peak := cpu(2, stacks{"peak": 9})
	peak.Time = peak.Time.Add(123_456)
	f.record("api", nil, cpu(1, stacks{"a": 1}), peak)
	f.record("api", nil, cpu(2, stacks{"b": 2}))
	series := call(f, f.SelectSeries, &seriesRequest{ProfileTypeID: cpuID, Start: ms(0), Step: 10, ExemplarType: typesv1.ExemplarType_EXEMPLAR_TYPE_INDIVIDUAL}).Series
	e := series[0].Points[0].Exemplars[0]
	f.want("the exemplar", []int64{e.Timestamp, e.Value}, []int64{ms(2), 9})
	f.want("its profile", f.stacks(&stacksRequest{ProfileTypeID: cpuID, Start: ms(0), End: ms(10), ProfileIdSelector: []string{e.ProfileId}}), stacks{"peak": 9})
}

func TestHeatmaps(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.record("api", nil, cpu(1, stacks{"a span_id=0a": 10, "b span_id=0a": 20, "a span_id=0b": 9, "a": 160}), cpu(10, stacks{"a": 5}), cpu(11, stacks{"a": 15}))
	f.record("db", nil, cpu(2, stacks{"a": 6}))
	heatmap := func(r *querierv1.SelectHeatmapRequest) (text string) {
		r.ProfileTypeID, r.Start, r.Step = cpuID, ms(0), 10
		for _, s := range call(f, f.SelectHeatmap, r).Series {
			text += pairs(s.Labels)
			for _, slot := range s.Slots {
				text += fmt.Sprintf(" at %d:", (slot.Timestamp-ms(0))/1000)
				for row, n := range slot.Counts {
					if n > 0 {
						text += fmt.Sprintf(" %d from %v", n, slot.YMin[row])
					}
				}
				for _, e := range slot.Exemplars {
					text += fmt.Sprintf(" like %s=%d", e.SpanId, e.Value)
				}
			}
		}
		return text
	}
	f.want("profiles", heatmap(&querierv1.SelectHeatmapRequest{}), "{} at 10: 2 from 0 1 from 190 at 20: 1 from 10")
	f.want("the top service", heatmap(&querierv1.SelectHeatmapRequest{GroupBy: []string{"service_name"}, Limit: new(int64(1))}),
		"{service_name=api} at 10: 1 from 0 1 from 190 at 20: 1 from 10")
	f.want("spans", heatmap(&querierv1.SelectHeatmapRequest{QueryType: querierv1.HeatmapQueryType_HEATMAP_QUERY_TYPE_SPAN, ExemplarType: typesv1.ExemplarType_EXEMPLAR_TYPE_SPAN}),
		"{} at 10: 1 from 8 1 from 30 like 0a=30")
}
