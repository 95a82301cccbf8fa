package querier_test

import (
	"strings"
	"testing"

	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/store"
)

// newFleet has values that are powers of two, so that a total says what was selected.
func newFleet(t *testing.T) *fixture {
	f := newFixture(t)
	heap := profileOf(inUse, 1, stacks{"m": 100})
	heap.Samples[0].Labels = []store.Label{{Key: "bytes", Numeric: true, Number: 64}}
	f.record("api", labels{"env": "prod", "otel.scope": "go"}, cpu(1, stacks{"a route=/a": 1, "a route=/b span_id=0a": 2, "a": 4}), heap)
	f.record("api", labels{"env": "dev", "route": "/own"}, cpu(2, stacks{"a route=/a": 8}))
	f.record("db", labels{"odd key": `~"x"`}, cpu(50, stacks{"a": 16}))
	return f
}

func TestSelectors(t *testing.T) {
	f := newFleet(t)
	for selector, want := range map[string]int64{
		``:                                  31,
		` { } `:                             31,
		`{service_name="api"}`:              15,
		`{service_name!="api",}`:            16,
		`{service_name=~"a|d."}`:            16,
		`{service_name!~'d.*', env="prod"}`: 7,
		`{service_name="none"}`:             0,
		`{env=""}`:                          16,
		`{env!=""}`:                         15,
		"{env=~`\\w{3}`}":                   8,
		`{env="\x70r\u006fd"}`:              7,
		`{otel.scope="go"}`:                 7,
		`{"odd key"="~\"x\""}`:              16,
		`{route="/a"}`:                      1,
		`{route!="/a"}`:                     30,
		`{route=~"/[ab]"}`:                  3,
		`{route!~"/.*"}`:                    20,
		`{route="/own"}`:                    8,
		`{__name__="process_cpu"}`:          31,
		`process_cpu{env="dev"}`:            8,
		`memory`:                            0,
		cpuID + `:delta{env="dev"}`:         8,
	} {
		f.want("the total of "+selector, f.flame(&stacksRequest{ProfileTypeID: cpuID, LabelSelector: selector}).Total, want)
		found := call(f, f.Series, &querierv1.SeriesRequest{Matchers: []string{selector}, LabelNames: []string{"__type__"}}).LabelsSet
		f.want("whether "+selector+" has a series of cpu", len(found) > 0 && pairs(found[0].Labels) == "{__type__=cpu}", want > 0)
	}
}

func TestLabels(t *testing.T) {
	f := newFleet(t)
	names := func(matchers ...string) []string {
		all := call(f, f.LabelNames, &typesv1.LabelNamesRequest{Matchers: matchers}).Names
		f.want("the internal names", all[:6], "[__name__ __period_type__ __period_unit__ __profile_type__ __type__ __unit__]")
		return all[6:]
	}
	f.want("names", names(), "[env odd key otel.scope route service_name]")
	f.want("names of either", names(`{env="dev"}`, `{service_name="db"}`), "[env odd key route service_name]")

	values := func(name string, end int64, matchers ...string) []string {
		return call(f, f.LabelValues, &typesv1.LabelValuesRequest{Name: name, Matchers: matchers, End: end}).Names
	}
	f.want("services", values("service_name", 0), "[api db]")
	f.want("services in a window", values("service_name", ms(10)), "[api]")
	f.want("services with a heap", values("service_name", 0, `{__profile_type__="memory:inuse_space:bytes:inuse_space:bytes"}`), "[api]")
	f.want("routes", values("route", 0), "[/a /b /own]")
	f.want("routes of the heap", values("route", 0, "memory"), "[]")
	f.want("by a label of samples", values("env", 0, `{route="/b"}`), "[prod]")
	f.want("spans", values("span_id", 0), "[0a]")

	series := func(r *querierv1.SeriesRequest) (all []string) {
		for _, set := range call(f, f.Series, r).LabelsSet {
			_, own, _ := strings.Cut(pairs(set.Labels), "__unit__=")
			if len(r.LabelNames) > 0 {
				own = pairs(set.Labels)
			}
			all = append(all, own)
		}
		return all
	}
	f.want("series by two names", series(&querierv1.SeriesRequest{LabelNames: []string{"service_name", "__name__"}}),
		"[{__name__=memory,service_name=api} {__name__=process_cpu,service_name=api} {__name__=process_cpu,service_name=db}]")
	f.want("whole series", series(&querierv1.SeriesRequest{Matchers: []string{`{env="prod"}`}}), []string{
		"bytes,env=prod,otel.scope=go,service_name=api}",
		"nanoseconds,env=prod,otel.scope=go,route=/a,service_name=api}",
		"nanoseconds,env=prod,otel.scope=go,route=/b,service_name=api}",
		"nanoseconds,env=prod,otel.scope=go,service_name=api}",
	})
}
