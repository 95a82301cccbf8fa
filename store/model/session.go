package model

import (
	"strconv"
	"time"

	"github.com/profstore/profstore/mmapring"
)

// A SessionID names a session. IDs count up from 1, and are never reused.
type SessionID uint64

func (id SessionID) String() string { return strconv.FormatUint(uint64(id), 10) }

// SessionOptions describe a new session.
type SessionOptions struct {
	// Name is the service or program. The default is the name of the executable.
	Name   string
	Labels map[string]string

	// Imported marks a session of records that were made elsewhere. Its start and end
	// are those of its records, its cumulative profiles may continue the last import of
	// the same name and labels, and while it is open it never evicts itself.
	Imported bool
	// Endless lets an import evict its own start, as a recording does.
	Endless bool
	// Remote says that the session is about another process, so that it is closed, and has
	// not crashed, if this one dies.
	Remote bool
}

// SessionInfo describes a session by what the store still holds of it.
type SessionInfo struct {
	ID     SessionID
	Name   string
	Labels map[string]string
	Status Status
	// Exit is how its process said that it would end, or nil.
	Exit *Exit

	// End, unless the session is closed, is the last moment at which it was seen.
	Start, End time.Time
	// Created is when the session was started in the store, which for an import is not when
	// its records were made. It never changes.
	Created time.Time

	Imported  bool
	Pinned    bool
	Truncated bool // its first records have been evicted

	// The number of records of each sort. Samples are the timestamped ones, and not
	// those inside profiles.
	Profiles, Samples, Markers, Counters, RawBlocks uint64
	// EvictedRecords is how many more of those sorts there were before Last.
	EvictedRecords uint64
	// Dropped is how many records could not be written. Unless the session was closed, it may lack
	// those of the last second. It is known for the 256 sessions that dropped records last.
	Dropped uint64
	// Last is the index of its latest block. Every record up to there can be read.
	Last BlockIndex

	// Types lists the value types of each kind, and SampleLabels the keys on samples.
	Types        map[Kind][]ValueType
	SampleLabels []string
	MarkerTypes  []string
	// HasCPUTime says that the type "cpu" selects something, even if Types has it under another name.
	HasCPUTime bool

	// The rest is set only for a query that uses summaries, whose Start, End and counts then
	// take in the records that are gone.

	// Gone is set if none of the session's records is left.
	Gone *Departure
	// Merged is how many sessions this one stands for, if their summaries were merged. It
	// has the lowest of their IDs, and the labels that they share.
	Merged int
	// Members has those IDs. A query that lists sessions selects it only if it lists them all.
	Members []SessionID
}

// A BlockIndex names a record. It is unique in the store, rises within a session, and
// is never zero.
type BlockIndex = mmapring.BlockIndex

// A Receipt says how a profile was stored.
type Receipt struct {
	Index BlockIndex
	// Restarted says that a cumulative value had fallen, so the profile counts in full.
	Restarted bool
	// Continues is the earlier import that the cumulative values grew from, or 0.
	Continues SessionID
}

// A CrashReport is what a process wrote as it died.
type CrashReport struct {
	Time time.Time
	Text string
}
