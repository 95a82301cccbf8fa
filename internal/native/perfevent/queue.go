package perfevent

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A Queue puts records in order of time. Each CPU has a buffer of its own, so a sample may be
// read before the mapping that explains it.
type Queue struct {
	records []Record
	bytes   int
}

// Add adds a record.
func (q *Queue) Add(r Record) { q.records, q.bytes = append(q.records, r), q.bytes+r.Bytes() }

// Bytes returns roughly how much memory the records take.
func (q *Queue) Bytes() int { return q.bytes }

// TakeUntil removes the records up to and including a time, and returns them in order.
func (q *Queue) TakeUntil(t time.Duration) (due []Record) {
	slices.SortStableFunc(q.records, func(a, b Record) int { return cmp.Compare(a.Time, b.Time) })
	n := sort.Search(len(q.records), func(i int) bool { return q.records[i].Time > t })
	due, q.records = q.records[:n], slices.Clone(q.records[n:])
	for i := range due {
		q.bytes -= due[i].Bytes()
	}
	return due
}
