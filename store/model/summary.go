package model

import "time"

// Summaries says how a [Query] may use summaries, which are sums for each session and span of
// time that outlive the records themselves. The zero value uses none. docs/retention.md says
// what is exact.
type Summaries struct {
	Use SummaryUse

	// Paths asks for the call paths that a summary keeps. Without it, all that a summary adds
	// to a tree or a term is charged to the one frame [Remainder].
	Paths bool
	// Functions, for terms, asks for the values of every function, as Paths does too.
	Functions bool
	// Function, for terms, asks that the samples which pass through it have it as their stack.
	Function string
	// By, for terms, names the labels that their samples must have. A summary has sums for
	// one sample label at a time, and only if that has few values.
	By []string
	// Step, if set, keeps a summary from standing in for records that still exist unless it
	// lies within one step. One begins at Origin, or else at the query's Since, or else in 1970.
	Step   time.Duration
	Origin time.Time
}

// A SummaryUse says where a summary takes the place of the records that it covers.
type SummaryUse uint8

// A query with a Thread, an After or an InChunkOf uses no summaries.
const (
	// NoSummaries answers from the records that still exist.
	NoSummaries SummaryUse = iota
	// WhereEvicted uses a summary if some of its records are gone.
	WhereEvicted
	// WhereFaster also uses one that lies wholly in the window.
	WhereFaster
)

// Remainder names the frame that stands for the calls that a summary did not keep.
const Remainder = "[smaller calls]"

// OtherMarkers is the name under which a summary counts markers once it has too many names.
const OtherMarkers = "[other names]"

// A FunctionValue has the values of the samples that end in a function, and that pass through it.
type FunctionValue struct {
	Name        string
	Self, Total int64
}

// A Coverage says which of a session's records a summary stands for: those whose index is in
// (After, Through], and whose time is in [Start, End). The time of an interval is its end. As summaries
// grow coarser, each new Coverage holds some earlier ones whole.
type Coverage struct {
	After, Through BlockIndex
	Start, End     time.Time
	// Evicted is an index that none of those that are gone lies past, or 0 if none is gone.
	Evicted BlockIndex
}

// A TermSummary describes a [Term] that is the sum of several.
type TermSummary struct {
	Coverage Coverage
	Kind     Kind // of its own records, which for CPU time may not be the term's

	Terms int       // how many
	Last  time.Time // the Time of the latest
	// Variance is the sum, over their samples, of the value times that of one look by the profiler.
	Variance float64

	// The rest is set only if Paths or Functions were asked for. Functions are exact, which the
	// term's samples are not, and valid as long as the term.
	Functions []FunctionValue
	// NewCalls are made at this time or near it, and no earlier term of the query has had them.
	NewCalls []FunctionCall
}

// A FunctionCall says that one function calls another.
type FunctionCall struct{ Caller, Callee string }

// MarkerStats sum up the markers of one type and name that ended in one span of time. The two
// halves of an interval count once.
type MarkerStats struct {
	Session    SessionID
	Coverage   Coverage
	Type, Name string
	Start, End time.Time // of the first and the last

	Count, Failed uint64
	// Timed is how many have a duration. The rest is about those.
	Timed           uint64
	Min, Max, Total time.Duration
	Durations       []DurationCount // ascending
}

// A DurationCount says how many markers took within 1% of a duration.
type DurationCount struct {
	Duration time.Duration
	Count    uint64
}

// CounterStats sum up the values of one counter in one span of time.
type CounterStats struct {
	Session    SessionID
	Coverage   Coverage
	Counter    Counter
	Start, End time.Time // of First and Last

	Count                       uint64
	First, Last, Min, Max, Mean float64
}

// A KeptCrash is the start of a crashed session's report, which outlives the session's chunks.
type KeptCrash struct {
	Session SessionID
	CrashReport
	// Markers are its last few, and those with the stacks of the requests that it left open.
	Markers []Marker
}

// A Departure says when and why the last records of a session left the store.
type Departure struct {
	By    time.Time // they were gone by then; zero if that is unknown
	Cause string    // for people, as in "evicted to keep within the limits"
	// Summary is the session under which its summary is, or 0 if it has none.
	Summary SessionID
}

// A Subject is the sort of record that a question is about.
type Subject uint8

// Profiles here include timestamped samples.
const (
	OfProfiles Subject = iota
	OfMarkers
	OfCounters
)

// A Basis says what the answer to a query rests on. Each list is by name and then by time.
type Basis struct {
	// Summarised is what comes from summaries because its records are gone.
	Summarised []Stretch
	// RoundedIn and RoundedOut are summaries that an edge of the window cuts. One counts as a
	// whole if its middle is in the window, and otherwise not at all.
	RoundedIn, RoundedOut []Stretch
	// Missing is what the answer lacks.
	Missing []Gap
	// Spans is how many summaries are used, those that only save time included.
	Spans int
	// Grain is the width of the widest of those that only save time, or 0.
	Grain time.Duration
}

// A Stretch is some time in the life of the sessions of one name.
type Stretch struct {
	Name       string
	Start, End time.Time
	Width      time.Duration // of its widest summary, or 0
}

// A Gap is a stretch whose records are gone, and for which no summary answers.
type Gap struct {
	Stretch           // its Name is empty, and its Start zero, where they are unknown
	Session SessionID // 0 if it is of several
	Cause   GapCause
}

// A GapCause says why something is missing from an answer.
type GapCause uint8

// The causes.
const (
	// Unsummarised records were evicted before they had a summary.
	Unsummarised GapCause = iota + 1
	// Unanswerable records have a summary, which the question does not or cannot use.
	Unanswerable
	// SummaryDeleted records had a summary, which the budget, the maximum age or pruning took.
	SummaryDeleted
	// Unreadable records, or their summary, were damaged.
	Unreadable
)

func (c GapCause) String() string {
	switch c {
	case Unsummarised:
		return "evicted before it was summarised"
	case Unanswerable:
		return "only summaries are left, and they cannot answer this"
	case SummaryDeleted:
		return "pruned, or past the store's limits, and no summary is left"
	case Unreadable:
		return "damaged"
	}
	return "unknown"
}

// A Reach says how far back the store holds the sessions of one name.
type Reach struct {
	Name string
	// Detail is the time of the oldest record, and Summaries that of the oldest summary. Either
	// is zero if there is none.
	Detail, Summaries         time.Time
	DetailBytes, SummaryBytes int64
	// DetailLasts and SummariesLast are how long each will be kept if all names go on writing at
	// their recent rates. They are 0 if that is unknown.
	DetailLasts, SummariesLast time.Duration
}
