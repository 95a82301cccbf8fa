package exporter

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/store"
)

// prepareLines streams, so all that it can check first is that some session is selected.
func prepareLines(ctx context.Context, r Request) (func(io.Writer) error, error) {
	for _, err := range r.Store.Sessions(ctx, r.Query) {
		if err != nil {
			return nil, err
		}
		return func(w io.Writer) error { return writeLines(ctx, r, w) }, nil
	}
	return nil, store.ErrNoData
}

func writeLines(ctx context.Context, r Request, w io.Writer) error {
	out := bufio.NewWriter(w)
	st, lines, run := r.Store, jsonl.NewWriter(out), &streaming{}
	untyped := r.Query
	untyped.Type = "" // it names a value, and not a marker or a counter
	var snapshots bool
	drain(run, st.Profiles(ctx, r.Query), func(p store.StoredProfile) error {
		lacks, err := writeProfile(lines, p)
		snapshots = snapshots || lacks
		return err
	})
	drain(run, st.Samples(ctx, r.Query), lines.Sample)
	drain(run, st.Markers(ctx, untyped), func(m store.Marker) error {
		if r.Redact {
			m = redact(m)
		}
		return lines.Marker(m)
	})
	drain(run, st.Counters(ctx, untyped), lines.Counter)
	drain(run, st.Pauses(ctx, untyped), lines.Pause)
	drain(run, st.Overheads(ctx, untyped), lines.Overhead)
	if snapshots {
		r.warn("jsonl has no snapshots, so heap in use and goroutines are left out; the pprof format has them")
	}
	if run.partial != nil {
		r.warn(run.partial.Error())
	}
	return cmp.Or(run.err, out.Flush())
}

// writeProfile writes a profile's rates as samples at its time, and reports whether it had
// other types.
func writeProfile(lines *jsonl.Writer, p store.StoredProfile) (lacks bool, err error) {
	sampling := &store.Sampling{Kind: p.Kind, DefaultType: p.DefaultType}
	var columns []int
	for i, t := range p.Types {
		if t.Mode == store.Rate {
			sampling.Types, columns = append(sampling.Types, t), append(columns, i)
		}
	}
	for _, s := range p.Samples {
		timed, counts := store.TimedSample{Origin: p.Origin, Sampling: sampling, Time: p.Time, Stack: s.Stack, Labels: s.Labels}, false
		for _, i := range columns {
			timed.Values, counts = append(timed.Values, s.Values[i]), counts || s.Values[i] != 0
		}
		if counts && err == nil {
			err = lines.Sample(timed)
		}
	}
	return len(columns) < len(p.Types), err
}

// streaming is the outcome of draining several iterators in turn.
type streaming struct{ err, partial error }

func drain[T any](s *streaming, records iter.Seq2[T, error], write func(T) error) {
	if s.err != nil {
		return
	}
	for record, err := range records {
		if errors.Is(err, store.ErrPartial) {
			s.partial = err
			continue
		}
		if s.err = err; err == nil {
			s.err = write(record)
		}
		if s.err != nil {
			return
		}
	}
}
