// Package summary is the sums that outlive a store's records: how they are made and joined, their
// bytes, and the folder that holds them. docs/retention.md says what they are for, and
// docs/format.md has the layout.
package summary

import (
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/idset"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// A Part sums up an unbroken run of one session's records: those whose indices are in
// (After, Through]. No record is in two parts.
type Part struct {
	Session        model.SessionID
	Header         record.SessionHeader // its Earlier counts the records before this part
	After, Through model.BlockIndex
	Counts         index.Counts

	Status   model.Status // Live, unless the session ended with this part
	Outcome  *Outcome     // nil unless it then crashed, or had an exit
	Lifetime index.Range  // the session's, as far as it was known
	Times    index.Range  // of the records
	Written  int64        // when the last was written
	Damaged  bool         // some of the records could not be read
	Deleted  index.Range  // the times of the spans that have been deleted

	// Members is empty unless the part stands for several whole sessions, of which Session is
	// the first. Varying has the keys of the labels on which they differ.
	Members idset.Set
	Varying []string

	LabelKeys, MarkerTypes []string
	Restarts               []int64
	Pauses                 []Pause
	Spans                  []*Span // ascending, and no two overlap

	lastWords, markers blob  // the kept records
	File               *File // nil until it is stored
}

// End returns how many records the session has up to the end of the part.
func (p *Part) End() uint64 { return p.Header.Earlier + p.Counts.Total() }

// Covers reports whether the session's record at an index is in the part.
func (p *Part) Covers(i model.BlockIndex) bool { return p.After < i && i <= p.Through }

// IsGroup reports whether the part stands for several sessions.
func (p *Part) IsGroup() bool { return !p.Members.Empty() }

// A Pause is a time during which the session did not record.
type Pause struct {
	Reason     string
	Start, End int64 // End is 0 while it lasts
}

// A Span sums up those records of a part whose time is in [Start, Start+Width). The time of an
// interval is its end.
type Span struct {
	Start, Width int64
	Written      int64
	DetailBytes  int64
	Sources      []Source

	Sums                      []*Sum
	MarkerTimes, CounterTimes index.Range
	ManyMarkers               bool // some are counted under model.OtherMarkers
	markers, counters         blob
}

// Holds reports whether a record with the time belongs in s.
func (s *Span) Holds(t int64) bool { return s.Start <= t && t-s.Start < s.Width }

// Times returns the times that the span's records touch.
func (s *Span) Times() index.Range {
	times := index.NoTime()
	for _, from := range s.Sources {
		times = times.Union(from.Times)
	}
	return times
}

// A Source is the records that one chunk gave to a span.
type Source struct {
	Chunk   chunkmgr.Number // 0 stands for any that have been evicted
	Times   index.Range
	Records uint64
}

// A Sum adds up the profiles, or timestamped samples, of one series and period in a span.
type Sum struct {
	Series   *record.Series // without its label keys
	Period   int64
	Count    uint64
	Times    index.Range // at which they began
	Duration time.Duration

	// Keys are the sample labels that have sums of their own, and Unsummed those that do not.
	Keys, Unsummed []string

	// For snapshots, whose values are multiplied by the nanoseconds for which they were current.
	Intervals []tally.Interval // the time that they cover, ascending
	Last      tally.Interval   // that of the latest, or zero if it is unknown
	Open      bool             // the next snapshot is not known, so this one may last longer

	Columns []Column // one for each type
}

// Covered returns the nanoseconds that the snapshots cover.
func (s *Sum) Covered() (total uint64) {
	for _, i := range s.Intervals {
		total += uint64(i.To - i.From)
	}
	return total
}

// Until returns the end of the time that the snapshots cover.
func (s *Sum) Until() int64 { return s.Intervals[len(s.Intervals)-1].To }

// A Column is the values of one type. Each stands for itself times Scale.
type Column struct {
	Scale    uint64
	Total    int64
	Variance float64 // as model.TermSummary has it
	Last     int64   // the total of the latest snapshot, unscaled

	functions, paths, labels blob
}

// A blob is bytes that are read only when they are needed.
type blob struct {
	data              []byte // if it has not been stored; its functions are then a Workspace's
	file              *File
	section, position int
}

func (b *blob) empty() bool { return b.file == nil && len(b.data) == 0 }

// Widths are those that a span may have. Each divides the next, and spans begin at multiples of
// their width, so two spans either nest or do not meet.
var widths = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour, day, 7 * day, 28 * day, 364 * day}

const day = 24 * time.Hour

// WidthFor returns the narrowest width that is at least d, but at most a day.
func WidthFor(d time.Duration) time.Duration {
	for _, w := range widths {
		if w >= min(d, day) {
			return w
		}
	}
	return day
}
