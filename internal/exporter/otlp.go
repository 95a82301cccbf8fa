package exporter

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

func prepareOTLP(ctx context.Context, r Request) (Writer, error) {
	w, err := gatherOTLP(ctx, r)
	if w == nil {
		return nil, err
	}
	return w.WriteProtobuf, err
}

func prepareOTLPJSON(ctx context.Context, r Request) (Writer, error) {
	w, err := gatherOTLP(ctx, r)
	if w == nil {
		return nil, err
	}
	return w.WriteJSON, err
}

// gatherOTLP makes each session a resource, with its profiles and samples at their own times.
func gatherOTLP(ctx context.Context, r Request) (*otlp.Writer, error) {
	read := analysis.Outcome{Failure: r.warnOfEvictedValues(ctx)}
	w, resources, keeps := otlp.NewWriter(), map[store.SessionID]*otlp.ResourceWriter{}, r.Filter.StackTest()
	q := r.Query
	q.Sessions = nil
	analysis.Each(&read, r.View.Sessions(ctx, r.Query), func(s store.SessionInfo) error {
		q.Sessions, resources[s.ID] = append(q.Sessions, analysis.IDsOf(&s)...), w.Resource(&s)
		return nil
	})
	if read.Failure != nil || len(q.Sessions) == 0 {
		return nil, cmp.Or(read.Failure, store.ErrNoData)
	}
	var only store.ValueType
	if q.Type != "" || r.UsesSummaries() {
		_, only = r.ShownType(ctx)
	}
	if r.UsesSummaries() && only.Mode == store.Snapshot {
		return nil, selection.Errorf("summaries have only the means of %s, which OTLP would take for snapshots; choose pprof", only.Name)
	}
	columnsOf := func(types []store.ValueType) (columns []int) {
		for i, t := range types {
			if q.Type == "" || t.Name == only.Name {
				columns = append(columns, i)
			}
		}
		return columns
	}
	addSample := func(s store.TimedSample) error {
		if !keeps(s.Stack) {
			return nil
		}
		return resources[s.Session].AddSample(&s, columnsOf(s.Sampling.Types))
	}
	if r.UsesSummaries() {
		eachTermSample(ctx, &read, r.View, q, addSample)
	} else {
		analysis.Each(&read, r.View.Profiles(ctx, q), func(p store.StoredProfile) error {
			p.Samples = slices.DeleteFunc(p.Samples, func(s store.Sample) bool { return !keeps(s.Stack) })
			return resources[p.Session].AddProfile(p.Profile, columnsOf(p.Types))
		})
		analysis.Each(&read, r.View.Samples(ctx, q), addSample)
	}
	if read.Failure != nil || w.IsEmpty() {
		return nil, cmp.Or(read.Failure, errors.Join(store.ErrNoData, read.Partial))
	}
	return w, read.Partial
}
