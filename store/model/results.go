package model

import "time"

// A CallTree is one type of a merged profile, laid out flat for reports. The magnitudes
// of its values add up to at most 64 bits, so no sum of them overflows.
type CallTree struct {
	Kind  Kind
	Type  ValueType
	Total int64 // of all samples, those with an empty stack too

	Sites []Site
	// Calls is in depth-first order: each is followed by those that it makes. Inlined
	// calls are calls. A function may be called more than once by one caller.
	Calls []Call

	// Functions is set if summaries are part of the tree. It then has the exact values of every
	// function, some of which Calls charges to a [Remainder].
	Functions []FunctionValue
}

// A Site is a place in the program. Function is named as by [Frame.Names].
type Site struct {
	Function, File string
	Line           int64
}

// A Call is a node of a CallTree.
type Call struct {
	Depth int32 // 0 for the outermost
	Site  int32 // a position in Sites
	Self  int64
}

// A Term is one of the things that Store.CallTree adds up: a profile, or a single
// timestamped sample.
type Term struct {
	Session SessionID
	// Restarts counts how often, within the window, the session's cumulative values of any
	// kind had fallen by this time.
	Restarts int

	Kind Kind
	// Type is the same for every term, except that Cumulative marks values that are the
	// growth since the session's last profile.
	Type ValueType

	Time time.Time
	// Duration is, for a snapshot, how long it holds within the window.
	Duration time.Duration
	// Timestamped says that the term is a single sample.
	Timestamped bool
	Thread      *Thread // of such a sample; it may be nil
	// Period is the value, in Type's unit, of one look by the profiler. It is 0 if unknown.
	Period int64

	Samples []Sample // each has one value, which is not 0

	// Summary is set if the term stands for several. Its Duration is then the sum of theirs.
	Summary *TermSummary
}

// A StoredProfile is a profile that was read back.
type StoredProfile struct {
	Origin
	*Profile
}

// A ProfileInfo describes a stored profile, without its samples.
type ProfileInfo struct {
	Origin
	Kind     Kind
	Types    []ValueType // as they were written; they must not be changed
	Time     time.Time
	Duration time.Duration
}

// A RawBlock is what Session.Append wrote.
type RawBlock struct {
	Index   BlockIndex
	Session SessionID
	Data    []byte
}

// A Record is a block as it is stored, for looking into a store's workings.
type Record struct {
	Index   BlockIndex
	Kind    string    // as docs/format.md names it
	Session SessionID // 0 for a definition that a chunk's sessions share
	Time    time.Time // zero if it has none
	Summary string    // for people; its wording may change
	Entry   []byte
}
