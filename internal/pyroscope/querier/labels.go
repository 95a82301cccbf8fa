package querier

import (
	"context"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/internal/pyroscope"
	"github.com/profstore/profstore/store"
)

func (s *service) ProfileTypes(ctx context.Context, r *connect.Request[querierv1.ProfileTypesRequest]) (*connect.Response[querierv1.ProfileTypesResponse], error) {
	q, err := window(r.Msg)
	if err != nil {
		return nil, err
	}
	sessions, err := s.sessions(ctx, q)
	if err != nil {
		return nil, err
	}
	types := map[pyroscope.Type]bool{}
	for i := range sessions {
		for _, t := range typesOf(&sessions[i]) {
			types[t] = true
		}
	}
	var out querierv1.ProfileTypesResponse
	for t := range types {
		t.Kind, t.Name, t.Unit = store.Kind(valid(string(t.Kind))), valid(t.Name), valid(t.Unit)
		out.ProfileTypes = append(out.ProfileTypes, t.Proto())
	}
	slices.SortFunc(out.ProfileTypes, func(a, b *typesv1.ProfileType) int { return strings.Compare(a.ID, b.ID) })
	return connect.NewResponse(&out), nil
}

func typesOf(session *store.SessionInfo) (types []pyroscope.Type) {
	for kind, values := range session.Types {
		for _, v := range values {
			types = append(types, pyroscope.TypeOf(kind, v))
		}
	}
	if cpu := pyroscope.TypeOf(store.CPU, cputime.Type); session.HasCPUTime && !slices.Contains(types, cpu) {
		types = append(types, cpu)
	}
	return types
}

func (s *service) GetProfileStats(ctx context.Context, _ *connect.Request[typesv1.GetProfileStatsRequest]) (*connect.Response[typesv1.GetProfileStatsResponse], error) {
	sessions, err := s.sessions(ctx, store.Query{})
	if err != nil {
		return nil, err
	}
	var out typesv1.GetProfileStatsResponse
	if held := analysis.NewContents(slices.DeleteFunc(sessions, func(s store.SessionInfo) bool { return len(s.Types) == 0 })); held.Sessions+held.Gone > 0 {
		out.DataIngested, out.OldestProfileTime, out.NewestProfileTime = true, held.Start.UnixMilli(), held.End.UnixMilli()
	}
	return connect.NewResponse(&out), nil
}

func (s *service) LabelNames(ctx context.Context, r *connect.Request[typesv1.LabelNamesRequest]) (*connect.Response[typesv1.LabelNamesResponse], error) {
	names, listable := map[string]bool{}, namesAllowedBy(r.Header())
	noValues := func(*store.SessionInfo, string) bool { return false }
	err := s.eachSeries(ctx, r.Msg, noValues, func(session *store.SessionInfo, labels map[string]string) error {
		for name := range labels {
			names[valid(name)] = true
		}
		for _, name := range session.SampleLabels {
			if isListed(session, name) {
				names[valid(name)] = true
			}
		}
		return checkCount(len(names), "label names")
	})
	maps.DeleteFunc(names, func(name string, _ bool) bool { return !listable(name) })
	return connect.NewResponse(&typesv1.LabelNamesResponse{Names: slices.Sorted(maps.Keys(names))}), err
}

// namesAllowedBy returns a test of the label names that a client can put in a selector. Unless it
// says that it quotes them, one such as "process.runtime.name" would break its next query.
func namesAllowedBy(header http.Header) func(name string) bool {
	for accepted := range strings.SplitSeq(strings.Join(header.Values("Accept"), ","), ",") {
		if _, params, _ := mime.ParseMediaType(accepted); params["allow-utf8-labelnames"] == "true" {
			return func(string) bool { return true }
		}
	}
	return func(name string) bool {
		const digits, letters = "0123456789", "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
		return strings.Trim(name, letters+digits) == "" && strings.IndexAny(name, digits) != 0
	}
}

// isListed reports whether a label of samples tells series apart. Those that do not can still
// be asked for by name.
func isListed(session *store.SessionInfo, name string) bool {
	isObjectSize := name == "bytes" && session.Types[store.Heap] != nil
	return name != "" && name != labelSpan && name != pyroscope.LabelOldSpan && name != labelTrace && !isObjectSize
}

func (s *service) LabelValues(ctx context.Context, r *connect.Request[typesv1.LabelValuesRequest]) (*connect.Response[typesv1.LabelValuesResponse], error) {
	if r.Msg.Name == "" {
		return nil, invalid("name the label")
	}
	values := map[string]bool{}
	isAsked := func(_ *store.SessionInfo, name string) bool { return name == r.Msg.Name }
	err := s.eachSeries(ctx, r.Msg, isAsked, func(_ *store.SessionInfo, labels map[string]string) error {
		if value := labels[r.Msg.Name]; value != "" {
			values[valid(value)] = true
		}
		return checkCount(len(values), "label values")
	})
	return connect.NewResponse(&typesv1.LabelValuesResponse{Names: slices.Sorted(maps.Keys(values))}), err
}

func (s *service) Series(ctx context.Context, r *connect.Request[querierv1.SeriesRequest]) (*connect.Response[querierv1.SeriesResponse], error) {
	asked, err := labelNames(r.Msg.LabelNames)
	if err != nil {
		return nil, err
	}
	isAsked := isListed
	if len(asked) > 0 {
		isAsked = func(_ *store.SessionInfo, name string) bool { return slices.Contains(asked, name) }
	}
	found, listable := map[string]*typesv1.Labels{}, namesAllowedBy(r.Header())
	err = s.eachSeries(ctx, r.Msg, isAsked, func(_ *store.SessionInfo, labels map[string]string) error {
		names := asked
		if len(names) == 0 {
			names = slices.DeleteFunc(slices.Sorted(maps.Keys(labels)), func(name string) bool { return !listable(name) })
		}
		values := make([]string, len(names))
		for i, name := range names {
			values[i] = labels[name]
		}
		pairs := labelPairs(names, values)
		var key strings.Builder
		for _, p := range pairs {
			key.WriteString(p.Name + "\xff" + p.Value + "\xff") // which valid text never has
		}
		found[key.String()] = &typesv1.Labels{Labels: pairs}
		return checkCount(len(found), "series")
	})
	var out querierv1.SeriesResponse
	for _, key := range slices.Sorted(maps.Keys(found)) {
		out.LabelsSet = append(out.LabelsSet, found[key])
	}
	return connect.NewResponse(&out), err
}

// labelNames returns the distinct names of a request, in order.
func labelNames(given []string) ([]string, error) {
	if len(given) > maxLabelNames {
		return nil, invalid("%d label names, and the limit is %d", len(given), maxLabelNames)
	}
	return slices.Compact(slices.Sorted(slices.Values(given))), nil
}

// labelPairs leaves out the labels with no value.
func labelPairs(names, values []string) (pairs []*typesv1.LabelPair) {
	for i, name := range names {
		if values[i] != "" {
			pairs = append(pairs, &typesv1.LabelPair{Name: valid(name), Value: valid(values[i])})
		}
	}
	return pairs
}

func checkCount(n int, things string) error {
	if n > maxSeries {
		return fail(connect.CodeResourceExhausted, "more than the limit of %d %s; select fewer, or a shorter window", maxSeries, things)
	}
	return nil
}
