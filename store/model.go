package store

import "github.com/profstore/profstore/store/model"

// Profile and its parts. Package [model] describes these and the types below.
type (
	Profile   = model.Profile
	Kind      = model.Kind
	ValueType = model.ValueType
	Mode      = model.Mode
	Sample    = model.Sample
	Label     = model.Label
	Stack     = model.Stack
	Frame     = model.Frame
	Line      = model.Line
	Mapping   = model.Mapping
)

// Timeline and its events.
type (
	Timeline     = model.Timeline
	Origin       = model.Origin
	Trace        = model.Trace
	TraceInfo    = model.TraceInfo
	Thread       = model.Thread
	Sampling     = model.Sampling
	TimedSample  = model.TimedSample
	Marker       = model.Marker
	Counter      = model.Counter
	CounterValue = model.CounterValue
	Pause        = model.Pause
	Overhead     = model.Overhead
)

// SessionID and the other types of a session.
type (
	SessionID      = model.SessionID
	SessionOptions = model.SessionOptions
	SessionInfo    = model.SessionInfo
	Status         = model.Status
	BlockIndex     = model.BlockIndex
	Receipt        = model.Receipt
	Exit           = model.Exit
	CrashReport    = model.CrashReport
	Ending         = model.Ending
	SessionEnding  = model.SessionEnding
	Cause          = model.Cause
)

// The causes of an [Ending].
const (
	CausePanic   = model.CausePanic
	CauseFatal   = model.CauseFatal
	CauseSignal  = model.CauseSignal
	CauseExit    = model.CauseExit
	CauseOOM     = model.CauseOOM
	CauseHang    = model.CauseHang
	CauseUnknown = model.CauseUnknown
)

// Query and the types of its answers.
type (
	Query         = model.Query
	Matcher       = model.Matcher
	CallTree      = model.CallTree
	Site          = model.Site
	Call          = model.Call
	Term          = model.Term
	StoredProfile = model.StoredProfile
	ProfileInfo   = model.ProfileInfo
	RawBlock      = model.RawBlock
	Record        = model.Record
)

// Summaries.
type (
	Summaries     = model.Summaries
	SummaryUse    = model.SummaryUse
	FunctionCall  = model.FunctionCall
	FunctionValue = model.FunctionValue
	TermSummary   = model.TermSummary
	Coverage      = model.Coverage
	MarkerStats   = model.MarkerStats
	DurationCount = model.DurationCount
	CounterStats  = model.CounterStats
	KeptCrash     = model.KeptCrash
	Departure     = model.Departure
	Subject       = model.Subject
	Basis         = model.Basis
	Stretch       = model.Stretch
	Gap           = model.Gap
	GapCause      = model.GapCause
	Reach         = model.Reach
)

// Where a query uses summaries.
const (
	NoSummaries  = model.NoSummaries
	WhereEvicted = model.WhereEvicted
	WhereFaster  = model.WhereFaster
)

// The names under which a summary counts what it did not keep apart.
const (
	Remainder    = model.Remainder
	OtherMarkers = model.OtherMarkers
)

// What a [Basis] is of.
const (
	OfProfiles = model.OfProfiles
	OfMarkers  = model.OfMarkers
	OfCounters = model.OfCounters
)

// Why something is missing from an answer.
const (
	Unsummarised   = model.Unsummarised
	Unanswerable   = model.Unanswerable
	SummaryDeleted = model.SummaryDeleted
	Unreadable     = model.Unreadable
)

// The common kinds of profile. Any other name will do too.
const (
	CPU       = model.CPU
	Wall      = model.Wall
	Heap      = model.Heap
	Mutex     = model.Mutex
	Block     = model.Block
	Goroutine = model.Goroutine
)

// How the values of successive profiles combine.
const (
	Rate       = model.Rate
	Cumulative = model.Cumulative
	Snapshot   = model.Snapshot
)

// Whether and how a session ended.
const (
	Live    = model.Live
	Closed  = model.Closed
	Crashed = model.Crashed
)

// LastSession stands, in a Query, for the newest session that its other fields select.
const LastSession = model.LastSession

// NewStack returns the stack of the given frames, root first.
func NewStack(frames ...*Frame) *Stack { return model.NewStack(frames...) }

// NewFrame returns a frame that has only a name.
func NewFrame(name string) *Frame { return model.NewFrame(name) }

// LabelIs returns the Matcher for key=value.
func LabelIs(key, value string) Matcher { return model.LabelIs(key, value) }

// ParseMatcher parses key=value, key!=value, key=~regexp or key!~regexp. A regular
// expression must match the whole value.
func ParseMatcher(text string) (Matcher, error) { return model.ParseMatcher(text) }
