package archive

import (
	"context"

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
func (p *pass) findCrashes(ctx context.Context, jobs []*job) error {
	ended, q := map[store.SessionID]*job{}, store.Query{}
	for _, j := range jobs {
		if s := j.info; s.Status != j.Status && (s.Status == store.Crashed || s.Exit != nil) {
			ended[j.ID], q.Sessions = j, append(q.Sessions, j.ID)
		}
	}
	if len(ended) == 0 {
		return nil
	}
	for e, err := range p.st.Endings(ctx, q) {
		if err := p.skipDamage(err); err != nil {
			return err
		}
		if e.IsCrash() && !e.Merged {
			ended[e.Session].crash = &e
		}
	}
	return nil
}

func (b *batch) addCrash(j *job) {
	if e := j.crash; e != nil {
		b.crashes.add(partitionOf(e.Name, e.Last), crashRow{j.source, e.Last.UnixMicro(), e.Signature, string(e.Cause), text(e.Title), text(e.Function)}, 0)
	}
}
