package archive

import (
	"context"
	"iter"

	"github.com/profstore/profstore/store"
)

type crashRow struct {
	source
	Time      int64  `parquet:"time,timestamp(microsecond)"`
	Signature string `parquet:"signature"`
	Cause     string `parquet:"cause"`
	Title     string `parquet:"title"`
	Function  string `parquet:"function,optional"`
}

// findCrashes notes how the sessions ended whose end is about to be shipped. A crash's row goes with the
// session's own, and so is shipped exactly once.
func findCrashes(ctx context.Context, endings func(context.Context, store.Query) iter.Seq2[store.SessionEnding, error], jobs []*job, tolerate func(error) error) error {
	ended, q := map[store.SessionID]*job{}, store.Query{}
	for _, j := range jobs {
		if s := j.info; s.Status != j.Status && (s.Status == store.Crashed || s.Exit != nil) {
			ended[j.ID], q.Sessions = j, append(q.Sessions, j.ID)
		}
	}
	if len(ended) == 0 {
		return nil
	}
	return each(endings(ctx, q), tolerate, func(e store.SessionEnding) {
		if j := ended[e.Session]; j != nil && e.IsCrash() && !e.Merged {
			j.crash = &e
		}
	})
}

func (b *batch) addCrash(j *job) {
	if e := j.crash; e != nil {
		b.crashes.add(partitionOf(e.Name, e.Last), crashRow{j.source, e.Last.UnixMicro(), e.Signature, string(e.Cause), text(e.Title), text(e.Function)}, 0)
	}
}
