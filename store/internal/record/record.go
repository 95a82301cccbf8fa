package record

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/model"
)

// A Kind is the first byte of an entry. The numbers are frozen, and a reader
// skips those that it does not know. docs/format.md has each layout.
type Kind byte

// The kinds of record.
const (
	KindSession    Kind = 1
	KindSessionEnd Kind = 2
	KindRaw        Kind = 3
	KindSymbols    Kind = 4
	KindSeries     Kind = 5
	KindProfile    Kind = 6

	KindThread     Kind = 7
	KindMarkerType Kind = 8
	KindMarkerName Kind = 9
	KindCounter    Kind = 10

	KindSample       Kind = 11
	KindMarker       Kind = 12
	KindCounterValue Kind = 13
	KindPause        Kind = 14
	KindOverhead     Kind = 15

	KindEvents Kind = 16
	KindGroup  Kind = 17

	KindCrashReport  Kind = 18
	KindTrace        Kind = 19
	KindOpenInterval Kind = 20
)

var kindNames = map[Kind]string{
	KindSession: "session", KindSessionEnd: "session-end", KindRaw: "raw",
	KindSymbols: "symbols", KindSeries: "series", KindProfile: "profile",
	KindThread: "thread", KindMarkerType: "marker-type", KindMarkerName: "marker-name", KindCounter: "counter",
	KindSample: "sample", KindMarker: "marker", KindCounterValue: "counter-value", KindPause: "pause",
	KindOverhead: "overhead", KindEvents: "events", KindGroup: "group", KindCrashReport: "crash-report",
	KindTrace: "trace", KindOpenInterval: "open-interval",
}

func (k Kind) String() string {
	if name, ok := kindNames[k]; ok {
		return name
	}
	return fmt.Sprintf("unknown-%d", byte(k))
}

// IsKnown reports whether this release knows the kind.
func (k Kind) IsKnown() bool { return kindNames[k] != "" }

// IsDefinition reports whether records of the kind belong to their chunk. All others but a group
// start with the ID of their session.
func (k Kind) IsDefinition() bool { return k == KindSymbols || k == KindSeries || k.DefinesEvents() }

// IsEvent reports whether k is the kind of a single event.
func (k Kind) IsEvent() bool { return KindSample <= k && k <= KindOverhead || k == KindOpenInterval }

// DefinesEvents reports whether k is the kind of a definition that only events refer to.
func (k Kind) DefinesEvents() bool { return KindThread <= k && k <= KindCounter }

// KindSet returns the kinds as the index keeps them.
func KindSet(kinds ...Kind) (set index.KindSet) {
	for _, k := range kinds {
		set |= 1 << min(k, 63)
	}
	return set
}

// NewEntry starts the entry of a record that belongs to a session.
func NewEntry(kind Kind, session model.SessionID) wire.Encoder {
	e := wire.Encoder{byte(kind)}
	e.Uvarint(uint64(session))
	return e
}

// A Record is a block whose kind has been read.
type Record struct {
	Index model.BlockIndex
	Next  model.BlockIndex
	Kind  Kind
	wire.Decoder
}

// Session reads the ID of the record's session, which comes first in those that have one.
func (r *Record) Session() model.SessionID { return model.SessionID(r.Uvarint()) }

// A SessionHeader describes a session. Every chunk with records of the session has one.
type SessionHeader struct {
	HeaderStart
	Name    string
	Labels  map[string]string
	Earlier uint64 // the records that earlier chunks hold, as index.Counts counts them
}

// A HeaderStart is the fields before the name.
type HeaderStart struct {
	Continued bool // an earlier chunk holds records of the session
	Imported  bool
	Remote    bool
	Start     int64 // events count their times from it
}

// Entry returns the header's record.
func (h *SessionHeader) Entry(id model.SessionID) []byte {
	e := NewEntry(KindSession, id)
	e.Bool(h.Continued)
	e.Bool(h.Imported)
	e.Bool(h.Remote)
	e.Varint(h.Start)
	e.Text(h.Name)
	e.Count(len(h.Labels))
	for _, key := range slices.Sorted(maps.Keys(h.Labels)) {
		e.Text(key)
		e.Text(h.Labels[key])
	}
	e.Uvarint(h.Earlier)
	return e
}

// DecodeHeaderStart reads what follows the session's ID, up to its name.
func DecodeHeaderStart(d *wire.Decoder) HeaderStart {
	return HeaderStart{Continued: d.Bool(), Imported: d.Bool(), Remote: d.Bool(), Start: d.Varint()}
}

// DecodeSessionHeader reads what follows the session's ID.
func DecodeSessionHeader(d *wire.Decoder) SessionHeader {
	h := SessionHeader{HeaderStart: DecodeHeaderStart(d), Name: d.Text(), Labels: map[string]string{}}
	for range d.Count() {
		key := d.Text()
		h.Labels[key] = d.Text()
	}
	h.Earlier = d.Uvarint()
	return h
}

// sessionStart returns the start in an encoded header. It runs for every event that is read.
func sessionStart(header []byte) int64 {
	d := wire.NewDecoder(header)
	d.Raw(3)
	return d.Varint()
}

// Lasting returns the range from start through a duration.
func Lasting(start int64, d time.Duration) index.Range {
	return index.Range{Min: start, Max: start + min(max(int64(d), 0), math.MaxInt64-max(start, 0))}
}

// IndexOf returns the index of the block at an offset of a chunk.
func IndexOf(chunk chunkmgr.Number, offset uint32) model.BlockIndex {
	return mmapring.IndexOf(chunk, offset)
}
