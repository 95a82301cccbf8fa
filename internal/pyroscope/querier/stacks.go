package querier

import (
	"bytes"
	"context"

	"connectrpc.com/connect"
	googlev1 "github.com/grafana/pyroscope/api/gen/proto/go/google/v1"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store"
)

type stacksRequest = querierv1.SelectMergeStacktracesRequest

func (s *service) SelectMergeStacktraces(ctx context.Context, r *connect.Request[stacksRequest]) (*connect.Response[querierv1.SelectMergeStacktracesResponse], error) {
	out, err := s.stacks(ctx, r.Msg)
	return connect.NewResponse(out), err
}

func (s *service) SelectMergeSpanProfile(ctx context.Context, r *connect.Request[querierv1.SelectMergeSpanProfileRequest]) (*connect.Response[querierv1.SelectMergeSpanProfileResponse], error) {
	m := r.Msg
	if len(m.SpanSelector) == 0 || m.Format == querierv1.ProfileFormat_PROFILE_FORMAT_PPROF {
		return nil, invalid("name at least one span, and ask for a flame graph")
	}
	out, err := s.stacks(ctx, &stacksRequest{
		ProfileTypeID: m.ProfileTypeID, LabelSelector: m.LabelSelector, Start: m.Start, End: m.End,
		MaxNodes: m.MaxNodes, Format: m.Format, SpanSelector: m.SpanSelector,
	})
	return connect.NewResponse(&querierv1.SelectMergeSpanProfileResponse{Flamegraph: out.GetFlamegraph()}), err
}

func (s *service) SelectMergeProfile(ctx context.Context, r *connect.Request[querierv1.SelectMergeProfileRequest]) (*connect.Response[googlev1.Profile], error) {
	m := r.Msg
	out, err := s.profile(ctx, &stacksRequest{
		ProfileTypeID: m.ProfileTypeID, LabelSelector: m.LabelSelector, Start: m.Start, End: m.End,
		MaxNodes: m.MaxNodes, StackTraceSelector: m.StackTraceSelector, ProfileIdSelector: m.ProfileIdSelector, TraceIdSelector: m.TraceIdSelector,
	})
	return connect.NewResponse(out), err
}

func (s *service) stacks(ctx context.Context, r *stacksRequest) (*querierv1.SelectMergeStacktracesResponse, error) {
	if r.Async.GetRequestId() != "" || r.Async.GetType() != querierv1.AsyncQueryType_ASYNC_QUERY_TYPE_DISABLED {
		return nil, fail(connect.CodeUnimplemented, "queries are not run asynchronously")
	}
	var out querierv1.SelectMergeStacktracesResponse
	switch r.Format {
	case querierv1.ProfileFormat_PROFILE_FORMAT_UNSPECIFIED, querierv1.ProfileFormat_PROFILE_FORMAT_FLAMEGRAPH:
		side, err := s.side(ctx, r)
		if err != nil {
			return nil, err
		}
		out.Flamegraph = flameGraph(nodeLimit(r), side)
	case querierv1.ProfileFormat_PROFILE_FORMAT_PPROF:
		p, err := s.profile(ctx, r)
		if err != nil {
			return nil, err
		}
		out.Pprof = &querierv1.PprofProfile{Profile: p}
	default:
		return nil, fail(connect.CodeUnimplemented, "the format %v: ask for a flame graph or for pprof", r.Format)
	}
	return &out, nil
}

func (s *service) Diff(ctx context.Context, r *connect.Request[querierv1.DiffRequest]) (*connect.Response[querierv1.DiffResponse], error) {
	if r.Msg.Left == nil || r.Msg.Right == nil {
		return nil, invalid("a diff needs a left and a right")
	}
	if left, right := r.Msg.Left.ProfileTypeID, r.Msg.Right.ProfileTypeID; usualID(left) != usualID(right) {
		return nil, invalid("the two sides have different profile types, %.200q and %.200q", left, right)
	}
	left, err := s.side(ctx, r.Msg.Left)
	if err != nil {
		return nil, err
	}
	right, err := s.side(ctx, r.Msg.Right)
	if err != nil {
		return nil, err
	}
	graph := flameGraph(max(nodeLimit(r.Msg.Left), nodeLimit(r.Msg.Right)), left, right)
	root := graph.Levels[0].Values
	out := &querierv1.FlameGraphDiff{Names: graph.Names, Levels: graph.Levels, MaxSelf: graph.MaxSelf, Total: root[1], LeftTicks: root[1], RightTicks: root[4]}
	return connect.NewResponse(&querierv1.DiffResponse{Flamegraph: out}), tally.Add(&out.Total, out.RightTicks)
}

// nodeLimit takes a negative number to ask for as many as may be.
func nodeLimit(r *stacksRequest) int {
	switch n := r.GetMaxNodes(); {
	case n == 0:
		return defaultNodes
	case n < 0 || n > maxNodes:
		return maxNodes
	default:
		return int(n)
	}
}

// callSite ignores the trimming that is asked of a profile for PGO, which only saves space.
func callSite(s *typesv1.StackTraceSelector) (site analysis.CallSite) {
	if s.GetGoPgo() != nil {
		return nil
	}
	for _, l := range s.GetCallSite() {
		site = append(site, l.GetName())
	}
	return site
}

var withPaths = store.Summaries{Use: store.WhereEvicted, Paths: true}

func idsOf(r *stacksRequest) ids { return ids{r.SpanSelector, r.TraceIdSelector, r.ProfileIdSelector} }

func (s *service) side(ctx context.Context, r *stacksRequest) (analysis.FlameSide, error) {
	side := analysis.FlameSide{At: callSite(r.StackTraceSelector)}
	sel, err := s.selection(ctx, r, idsOf(r))
	if err == nil {
		err = sel.use(ctx, withPaths)
	}
	if err == nil {
		side.Tree, err = sel.CallTree(ctx)
	}
	return side, s.failure(ctx, err)
}

// flameGraph encodes each box as its gap from the one before it, its total and its self value,
// for each side, and then the index of its name.
func flameGraph(maxNodes int, sides ...analysis.FlameSide) *querierv1.FlameGraph {
	levels := analysis.NewLevels(maxNodes, sides...)
	graph := &querierv1.FlameGraph{Total: levels[0][0].Sides[0].Total}
	indices := map[string]int64{}
	for _, boxes := range levels {
		values := make([]int64, 0, len(boxes)*(3*len(sides)+1))
		var edges [2]int64
		for _, box := range boxes {
			for i, e := range box.Sides[:len(sides)] {
				values = append(values, e.Left-edges[i], e.Total, e.Self)
				edges[i], graph.MaxSelf = e.Left+e.Total, max(graph.MaxSelf, e.Self)
			}
			index, known := indices[box.Name]
			if !known {
				index = int64(len(graph.Names))
				indices[box.Name], graph.Names = index, append(graph.Names, valid(box.Name))
			}
			values = append(values, index)
		}
		graph.Levels = append(graph.Levels, &querierv1.Level{Values: values})
	}
	return graph
}

// profile has all the stacks, unless the request sets a limit.
func (s *service) profile(ctx context.Context, r *stacksRequest) (*googlev1.Profile, error) {
	var p *store.Profile
	sel, err := s.selection(ctx, r, idsOf(r))
	if err == nil {
		err = sel.use(ctx, withPaths)
	}
	if err == nil {
		p, err = sel.Profile(ctx)
	}
	if err := s.failure(ctx, err); err != nil {
		return nil, err
	}
	if p == nil {
		p = &store.Profile{Types: []store.ValueType{{Name: sel.Name, Unit: sel.Unit}}}
	}
	callSite(r.StackTraceSelector).NarrowProfile(p, int(min(max(r.GetMaxNodes(), 0), maxNodes)))

	var file bytes.Buffer
	if err := pprof.WriteUncompressed(&file, p); err != nil {
		return nil, err
	}
	var out googlev1.Profile
	err = out.UnmarshalVT(file.Bytes())
	for i, text := range out.StringTable {
		out.StringTable[i] = valid(text)
	}
	return &out, err
}
