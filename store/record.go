package store

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/profstore/profstore/index"
	"github.com/profstore/profstore/internal/wire"
)

// A recordKind is the first byte of an entry. The numbers are frozen, and a reader
// skips those that it does not know. docs/format.md has each layout.
type recordKind byte

const (
	kindSession    recordKind = 1
	kindSessionEnd recordKind = 2
	kindRaw        recordKind = 3
	kindSymbols    recordKind = 4
	kindSeries     recordKind = 5
	kindProfile    recordKind = 6

	kindThread     recordKind = 7
	kindMarkerType recordKind = 8
	kindMarkerName recordKind = 9
	kindCounter    recordKind = 10

	kindSample       recordKind = 11
	kindMarker       recordKind = 12
	kindCounterValue recordKind = 13
	kindPause        recordKind = 14
	kindOverhead     recordKind = 15

	kindEvents recordKind = 16
	kindGroup  recordKind = 17

	kindCrashReport recordKind = 18
)

var kindNames = map[recordKind]string{
	kindSession: "session", kindSessionEnd: "session-end", kindRaw: "raw",
	kindSymbols: "symbols", kindSeries: "series", kindProfile: "profile",
	kindThread: "thread", kindMarkerType: "marker-type", kindMarkerName: "marker-name", kindCounter: "counter",
	kindSample: "sample", kindMarker: "marker", kindCounterValue: "counter-value", kindPause: "pause",
	kindOverhead: "overhead", kindEvents: "events", kindGroup: "group", kindCrashReport: "crash-report",
}

func (k recordKind) String() string {
	if name, ok := kindNames[k]; ok {
		return name
	}
	return fmt.Sprintf("unknown-%d", byte(k))
}

// isEvent reports whether k is the kind of a single event.
func (k recordKind) isEvent() bool { return kindSample <= k && k <= kindOverhead }

// definesEvents reports whether k is the kind of a definition that only events refer to.
func (k recordKind) definesEvents() bool { return kindThread <= k && k <= kindCounter }

func kindSet(kinds ...recordKind) (set index.KindSet) {
	for _, k := range kinds {
		set |= 1 << min(k, 63)
	}
	return set
}

// newEntry starts the entry of a record that belongs to a session.
func newEntry(kind recordKind, session SessionID) wire.Encoder {
	e := wire.Encoder{byte(kind)}
	e.Uvarint(uint64(session))
	return e
}

// A record is a block whose kind has been read.
type record struct {
	index BlockIndex
	next  BlockIndex
	kind  recordKind
	wire.Decoder
}

func (r *record) session() SessionID { return SessionID(r.Uvarint()) }

// A sessionHeader describes a session. Every chunk with records of the session has one.
type sessionHeader struct {
	headerStart
	name    string
	labels  map[string]string
	earlier uint64 // the records that earlier chunks hold, as index.Counts counts them
}

// A headerStart is the fields before the name.
type headerStart struct {
	continued bool // an earlier chunk holds records of the session
	imported  bool
	remote    bool
	start     int64 // events count their times from it
}

func (h *sessionHeader) entry(id SessionID) []byte {
	e := newEntry(kindSession, id)
	e.Bool(h.continued)
	e.Bool(h.imported)
	e.Bool(h.remote)
	e.Varint(h.start)
	e.Text(h.name)
	e.Count(len(h.labels))
	for _, key := range slices.Sorted(maps.Keys(h.labels)) {
		e.Text(key)
		e.Text(h.labels[key])
	}
	e.Uvarint(h.earlier)
	return e
}

func decodeHeaderStart(d *wire.Decoder) headerStart {
	return headerStart{continued: d.Bool(), imported: d.Bool(), remote: d.Bool(), start: d.Varint()}
}

func decodeSessionHeader(d *wire.Decoder) sessionHeader {
	h := sessionHeader{headerStart: decodeHeaderStart(d), name: d.Text(), labels: map[string]string{}}
	for range d.Count() {
		key := d.Text()
		h.labels[key] = d.Text()
	}
	h.earlier = d.Uvarint()
	return h
}

// sessionStart returns the start in an encoded header. It runs for every event that is read.
func sessionStart(header []byte) int64 {
	d := wire.NewDecoder(header)
	d.Raw(3)
	return d.Varint()
}

func sessionEndEntry(id SessionID, at int64) []byte {
	e := newEntry(kindSessionEnd, id)
	e.Varint(at)
	return e
}

// Times are stored as Unix nanoseconds. These bounds leave room to subtract any two.
var (
	earliestTime = time.Unix(0, 0)
	latestTime   = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// nanos returns t as it is stored, or an error if it is out of range.
func nanos(t time.Time) (int64, error) {
	if t.Before(earliestTime) || t.After(latestTime) {
		return 0, invalid("time in the year %d: it is outside 1970 to 2200", time.Unix(t.Unix(), 0).UTC().Year())
	}
	return t.UnixNano(), nil
}

func timeOf(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// lasting returns the range from start through a duration.
func lasting(start int64, d time.Duration) index.Range {
	return index.Range{Min: start, Max: start + min(max(int64(d), 0), math.MaxInt64-max(start, 0))}
}
