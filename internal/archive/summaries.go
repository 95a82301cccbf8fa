package archive

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/store"
)

// A summaryRow is one figure of one span. Its subject says which columns it has.
type summaryRow struct {
	source
	Subject Table `parquet:"subject"`
	Time    int64 `parquet:"time,timestamp(microsecond)"`
	End     int64 `parquet:"end_time,timestamp(microsecond)"`

	// These say which records it stands for, and which of two rows for them is the later.
	After     int64 `parquet:"after_record"`
	Through   int64 `parquet:"through_record"`
	SpanStart int64 `parquet:"span_start,timestamp(microsecond)"`
	SpanEnd   int64 `parquet:"span_end,timestamp(microsecond)"`
	Batch     int64 `parquet:"batch"`

	Type  string `parquet:"type"`
	Count int64  `parquet:"count"`
	Unit  string `parquet:"unit,optional"`

	Kind     string  `parquet:"kind,optional"`
	Snapshot bool    `parquet:"snapshot"`
	Function *string `parquet:"function,optional"`
	Self     *int64  `parquet:"self,optional"`
	Total    *int64  `parquet:"total,optional"`
	Duration *int64  `parquet:"duration_ns,optional"`

	Marker    string          `parquet:"marker,optional"`
	Errors    *int64          `parquet:"errors,optional"`
	Histogram map[int64]int64 `parquet:"histogram"`

	Counter string   `parquet:"counter,optional"`
	Min     *float64 `parquet:"min,optional"`
	Max     *float64 `parquet:"max,optional"`
	Mean    *float64 `parquet:"mean,optional"`
	Last    *float64 `parquet:"last,optional"`
}

// A summariser adds to a batch what summaries have of evicted records.
type summariser struct {
	batch *batch
	view  *store.View
	// jobs are the sessions. Spans are left out whose evicted records all come before a job's cursor.
	jobs   map[store.SessionID]*job
	number int64 // of the batch
	// tolerate returns an error that is to stop the work.
	tolerate func(error) error
}

// add takes the labels from q.
func (s *summariser) add(ctx context.Context, q store.Query) error {
	q.Summaries = store.Summaries{Use: store.WhereEvicted, Functions: true}
	all := map[valueKey][]store.SessionID{}
	for _, id := range slices.Sorted(maps.Keys(s.jobs)) {
		info := s.jobs[id].info
		q.Sessions = append(q.Sessions, analysis.IDsOf(info)...)
		for key := range valuesOf(info) {
			all[key] = append(all[key], analysis.IDsOf(info)...)
		}
	}
	if len(q.Sessions) == 0 {
		return nil
	}
	for key, sessions := range all {
		values := q
		values.Sessions, values.Kind, values.Type = sessions, key.kind, key.String()
		if err := s.addValues(ctx, values); err != nil {
			return err
		}
	}
	return errors.Join(each(s.view.MarkerStats(ctx, q), s.tolerate, s.addMarkers), each(s.view.CounterStats(ctx, q), s.tolerate, s.addCounter))
}

// A valueKey is what one question can ask for.
type valueKey struct {
	kind store.Kind
	store.ValueType
}

// valuesOf returns the types that the table of samples would have rows of.
func valuesOf(info *store.SessionInfo) map[valueKey]bool {
	keys := map[valueKey]bool{}
	for kind, types := range info.Types {
		for _, t := range types {
			if t.Unit, _ = t.Base(); t.Mode == store.Cumulative {
				t.Mode = store.Rate
			}
			if t != cputime.Type {
				keys[valueKey{kind, t}] = true
			}
		}
	}
	if info.HasCPUTime {
		keys[valueKey{"", cputime.Type}] = true
	}
	return keys
}

func (s *summariser) addValues(ctx context.Context, q store.Query) error {
	for t, err := range s.view.Terms(ctx, q) {
		switch {
		case errors.Is(err, store.ErrNoData):
		case errors.Is(err, store.ErrAmbiguous), errors.Is(err, store.ErrOverflow): // trying again would not help
			return s.tolerate(fmt.Errorf("%w: the summaries of %s: %w", store.ErrPartial, q.Type, err))
		case err != nil:
			return s.tolerate(err)
		case t.Summary == nil: // summaries come first
			return nil
		default:
			s.addTerm(t)
		}
	}
	return nil
}

// row returns nil for a span that is not wanted.
func (s *summariser) row(subject Table, id store.SessionID, c store.Coverage, first, last time.Time) (*summaryRow, partition) {
	j := s.jobs[id]
	if j == nil || c.Evicted <= slices.Min(j.Through[:]) {
		return nil, partition{}
	}
	return &summaryRow{
		source: j.source, Subject: subject, Time: first.UnixMicro(), End: last.UnixMicro(), Batch: s.number,
		After: int64(c.After), Through: int64(c.Through), SpanStart: c.Start.UnixMicro(), SpanEnd: c.End.UnixMicro(),
	}, partitionOf(j.info.Name, first)
}

func (s *summariser) addTerm(t *store.Term) {
	last := t.Summary.Last
	if t.Type.Mode == store.Snapshot {
		last = t.Time.Add(t.Duration)
	}
	row, at := s.row(Samples, t.Session, t.Summary.Coverage, t.Time, last)
	if row == nil {
		return
	}
	row.Kind, row.Count, row.Duration = text(string(t.Summary.Kind)), int64(t.Summary.Terms), new(int64(t.Duration))
	add := func(function *string, self, total int64) {
		var own, all sampleRow
		own.setValue(t.Type, self)
		if all.setValue(t.Type, total); own.Unit != all.Unit { // one would overflow
			own.Value, all.Value, all.Unit = self, total, text(t.Type.Unit)
		}
		row.Type, row.Unit, row.Snapshot, row.Function, row.Self, row.Total = all.Type, all.Unit, all.Snapshot, function, &own.Value, &all.Value
		s.batch.summaries.add(at, *row, rowBytes)
	}
	var whole int64
	for _, sample := range t.Samples {
		whole += sample.Values[0]
	}
	add(nil, whole, whole)
	for _, f := range t.Summary.Functions {
		add(new(text(f.Name)), f.Self, f.Total)
	}
}

func (s *summariser) addMarkers(m store.MarkerStats) {
	row, at := s.row(Markers, m.Session, m.Coverage, m.Start, m.End)
	if row == nil {
		return
	}
	row.Marker, row.Type, row.Count, row.Errors = text(m.Name), text(m.Type), int64(m.Count), new(int64(m.Failed))
	if m.Timed > 0 {
		row.Duration, row.Min, row.Max, row.Mean = new(int64(m.Total)), new(float64(m.Min)), new(float64(m.Max)), new(float64(m.Total)/float64(m.Timed))
		row.Histogram = map[int64]int64{}
		for _, d := range m.Durations {
			row.Histogram[int64(d.Duration)] += int64(d.Count)
		}
	}
	s.batch.summaries.add(at, *row, rowBytes+callBytes*len(row.Histogram))
}

func (s *summariser) addCounter(c store.CounterStats) {
	if row, at := s.row(Counters, c.Session, c.Coverage, c.Start, c.End); row != nil {
		row.Counter, row.Unit, row.Count = text(c.Counter.Name), text(c.Counter.Unit), int64(c.Count)
		row.Min, row.Max, row.Mean, row.Last = &c.Min, &c.Max, &c.Mean, &c.Last
		s.batch.summaries.add(at, *row, rowBytes)
	}
}

// each passes on the values of a question, and its errors to tolerate.
func each[T any](all iter.Seq2[T, error], tolerate func(error) error, use func(T)) error {
	for value, err := range all {
		if err == nil {
			use(value)
		} else if err := tolerate(err); err != nil {
			return err
		}
	}
	return nil
}
