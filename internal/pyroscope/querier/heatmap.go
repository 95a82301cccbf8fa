package querier

import (
	"cmp"
	"context"
	"slices"

	"connectrpc.com/connect"
	querierv1 "github.com/grafana/pyroscope/api/gen/proto/go/querier/v1"
	typesv1 "github.com/grafana/pyroscope/api/gen/proto/go/types/v1"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

const (
	heatmapRows = 20
	maxSlots    = 50_000
)

// SelectHeatmap counts profiles, or the spans in each, by their time and their value.
func (s *service) SelectHeatmap(ctx context.Context, r *connect.Request[querierv1.SelectHeatmapRequest]) (*connect.Response[querierv1.SelectHeatmapResponse], error) {
	h := heatmap{
		ofSpans:       r.Msg.QueryType == querierv1.HeatmapQueryType_HEATMAP_QUERY_TYPE_SPAN,
		withExemplars: r.Msg.ExemplarType > typesv1.ExemplarType_EXEMPLAR_TYPE_NONE,
	}
	if h.withExemplars && h.ofSpans != (r.Msg.ExemplarType == typesv1.ExemplarType_EXEMPLAR_TYPE_SPAN) {
		return nil, invalid("%v does not go with %v", r.Msg.ExemplarType, r.Msg.QueryType)
	}
	var err error
	if h.timeline, err = s.timeline(ctx, r.Msg); err == nil {
		err = cmp.Or(h.use(ctx, store.Summaries{}), h.read(ctx)) // it counts single profiles
	}
	if err := s.failure(ctx, err); err != nil {
		return nil, err
	}
	series, err := h.series()
	return connect.NewResponse(&querierv1.SelectHeatmapResponse{Series: series}), err
}

type heatmap struct {
	timeline
	ofSpans, withExemplars bool

	readings []analysis.Reading
	highest  int64
}

func (h *heatmap) read(ctx context.Context) error {
	split := h.Split
	if h.ofSpans {
		split.Keys = append(slices.Clip(h.Keys), labelSpan)
	}
	return split.Readings(ctx, h.Source, func(r analysis.Reading) error {
		if r.Value <= 0 || h.ofSpans && h.span(r) == "" {
			return nil
		}
		if h.readings, h.highest = append(h.readings, r), max(h.highest, r.Value); len(h.readings) > maxReadings {
			return fail(connect.CodeResourceExhausted, "a heatmap of more than the limit of %d profiles or spans; select fewer", maxReadings)
		}
		return nil
	})
}

func (h *heatmap) group(r analysis.Reading) []string { return r.Values[:len(h.Keys)] }
func (h *heatmap) span(r analysis.Reading) string    { return r.Values[len(h.Keys)] }

// slot returns the time, in milliseconds, of the point that covers a reading.
func (h *heatmap) slot(r analysis.Reading) int64 {
	steps := (r.Time.Sub(h.Query.Since) + h.step - 1) / h.step
	return h.Query.Since.Add(steps * h.step).UnixMilli()
}

func (h *heatmap) series() (all []*typesv1.HeatmapSeries, err error) {
	// The largest reading of a slot comes first, and is its exemplar.
	slices.SortFunc(h.readings, func(a, b analysis.Reading) int {
		return cmp.Or(slices.Compare(h.group(a), h.group(b)), cmp.Compare(h.slot(a), h.slot(b)), cmp.Compare(b.Value, a.Value), a.Time.Compare(b.Time))
	})
	rowHeight := h.highest/heatmapRows + 1
	floors := make([]float64, heatmapRows)
	for row := range floors {
		floors[row] = float64(int64(row) * rowHeight)
	}
	var series *typesv1.HeatmapSeries
	var slot *typesv1.HeatmapSlot
	totals, slots := map[*typesv1.HeatmapSeries]float64{}, 0
	for i, r := range h.readings {
		if i == 0 || !slices.Equal(h.group(r), h.group(h.readings[i-1])) {
			series, slot = &typesv1.HeatmapSeries{Labels: labelPairs(h.Keys, r.Values)}, nil
			all = append(all, series)
		}
		if slot == nil || slot.Timestamp != h.slot(r) {
			if slots++; slots > maxSlots {
				return nil, fail(connect.CodeResourceExhausted, "a heatmap of more than the limit of %d slots; give a longer step, or group by less", maxSlots)
			}
			slot = &typesv1.HeatmapSlot{Timestamp: h.slot(r), YMin: floors, Counts: make([]int32, heatmapRows), Exemplars: h.exemplars(r)}
			series.Slots = append(series.Slots, slot)
		}
		slot.Counts[r.Value/rowHeight]++
		totals[series] += float64(r.Value)
	}
	return top(all, totals, h.limit), nil
}

func (h *heatmap) exemplars(r analysis.Reading) []*typesv1.Exemplar {
	if !h.withExemplars {
		return nil
	}
	e := exemplar(r)
	if h.ofSpans {
		e.SpanId = valid(h.span(r))
	}
	return []*typesv1.Exemplar{e}
}
