package faults

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A key names a record, and decides all of its content. So whatever is read can be checked,
// with no memory of what was written.
type key struct {
	session store.SessionID
	seq     int
}

// Records take turns. Every other one is raw, and so has an index that its writer knows.
const (
	cpuTurn      = 1
	markerTurn   = 3
	heapTurn     = 5 // stored as changes from the one before
	sampleTurn   = 7
	timelineTurn = 9 // compressed
	turns        = 10
)

var (
	epoch = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	step  = markers.MustRegister(markers.Schema{Name: "Step", Fields: []markers.Field{{Key: "text", Format: markers.FormatString}}})
)

func keyAt(session store.SessionID, t time.Time) key {
	return key{session, int(t.Sub(epoch) / time.Second)}
}

func (k key) time() time.Time { return epoch.Add(time.Duration(k.seq) * time.Second) }

func (k key) random() *rand.Rand { return rand.New(rand.NewPCG(uint64(k.session), uint64(k.seq))) }

func (k key) raw() []byte {
	r := k.random()
	data := fmt.Appendf(nil, "%d ", k.seq)
	for range r.IntN(300) {
		data = strconv.AppendUint(data, r.Uint64N(1e9), 36)
	}
	return data
}

func randomStack(r *rand.Rand) *store.Stack {
	frames := []*store.Frame{store.NewFrame("main")}
	for range 1 + r.IntN(4) {
		frames = append(frames, store.NewFrame(fmt.Sprint("f", r.IntN(50))))
	}
	return store.NewStack(frames...)
}

func (k key) profile() *store.Profile {
	p := &store.Profile{Kind: store.CPU, Time: k.time(), Types: []store.ValueType{{Name: "cpu", Unit: "nanoseconds"}}}
	if k.seq%turns == heapTurn {
		p.Kind, p.Types = store.Heap, []store.ValueType{{Name: "inuse_space", Unit: "bytes", Mode: store.Snapshot}}
	}
	r := k.random()
	for i := range 4 {
		stack := &store.Stack{Caller: randomStack(r), Frame: store.NewFrame(fmt.Sprint("leaf", i))}
		p.Samples = append(p.Samples, store.Sample{Stack: stack, Values: []int64{1 + r.Int64N(1000)}})
	}
	return p
}

func (k key) marker() store.Marker {
	r := k.random()
	return store.Marker{
		Type: step, Name: fmt.Sprint("m", r.IntN(9)), Start: k.time(), Thread: &store.Thread{Name: fmt.Sprint("t", r.IntN(9))},
		Stack: randomStack(r), Attrs: []markers.Attr{markers.String("text", fmt.Sprint(r.Uint64()))},
	}
}

func (k key) sample() store.TimedSample {
	r := k.random()
	return store.TimedSample{Time: k.time(), Thread: &store.Thread{Name: fmt.Sprint("t", r.IntN(9))}, Stack: randomStack(r), Values: []int64{r.Int64N(1000)}}
}

// write commits a record, and returns its index if it is raw.
func write(s *store.Session, seq int) (store.BlockIndex, error) {
	switch k := (key{s.ID(), seq}); seq % turns {
	case cpuTurn, heapTurn:
		return 0, errorOf(s.WriteProfile(k.profile()))
	case markerTurn:
		return 0, s.WriteMarker(k.marker())
	case sampleTurn:
		return 0, s.WriteSample(k.sample())
	case timelineTurn:
		return 0, s.WriteTimeline(&store.Timeline{Markers: []store.Marker{k.marker()}})
	default:
		return s.Append(k.raw())
	}
}

func (k key) String() string { return fmt.Sprintf("record %d of session %v", k.seq, k.session) }

// content spells what the record must hold.
func (k key) content() string {
	switch k.seq % turns {
	case cpuTurn, heapTurn:
		return spellProfile(k.profile())
	case markerTurn, timelineTurn:
		return spellMarker(k.marker())
	case sampleTurn:
		return spellSample(k.sample())
	}
	return string(k.raw())
}

func spellStack(s *store.Stack) (text string) {
	for ; s != nil; s = s.Caller {
		text += fmt.Sprint(s.Frame.Names())
	}
	return text
}

func spellProfile(p *store.Profile) string {
	var rows []string
	for _, s := range p.Samples {
		if s.Values[0] != 0 {
			rows = append(rows, fmt.Sprint(spellStack(s.Stack), s.Values))
		}
	}
	slices.Sort(rows)
	return fmt.Sprint(p.Kind, p.Types, p.Time.UnixNano(), rows)
}

func spellMarker(m store.Marker) string {
	return fmt.Sprint(m.Type.Name(), m.Name, m.Start.UnixNano(), m.Thread, spellStack(m.Stack), m.Attrs[0].Key, m.Attrs[0].Value.String())
}

func spellSample(s store.TimedSample) string {
	return fmt.Sprint(s.Time.UnixNano(), s.Thread, spellStack(s.Stack), s.Values)
}

// A reading is all that the queries of a store return.
type reading struct {
	records  map[key]store.BlockIndex
	sessions map[store.SessionID]store.SessionInfo
	warnings map[query]error
}

type query string

// query returns the one that returns the record.
func (k key) query() query {
	return [turns]query{"raw", "profiles", "raw", "markers", "raw", "profiles", "raw", "samples", "raw", "markers"}[k.seq%turns]
}

// read runs every query. It fails if one fails, or returns a record that was never written.
func read(st *store.Store) (*reading, error) {
	ctx, all := context.Background(), store.Query{}
	r := &reading{map[key]store.BlockIndex{}, map[store.SessionID]store.SessionInfo{}, map[query]error{}}
	return r, errors.Join(
		drain(r, "sessions", st.Sessions(ctx, all), func(s store.SessionInfo) error {
			r.sessions[s.ID] = s
			return nil
		}),
		drain(r, "raw", st.RawBlocks(ctx, all), func(b store.RawBlock) error {
			number, _, _ := strings.Cut(string(b.Data), " ")
			seq, _ := strconv.Atoi(number)
			return r.add(key{b.Session, seq}, b.Index, string(b.Data))
		}),
		drain(r, "profiles", st.Profiles(ctx, all), func(p store.StoredProfile) error {
			return r.add(keyAt(p.Session, p.Time), p.Index, spellProfile(p.Profile))
		}),
		drain(r, "markers", st.Markers(ctx, all), func(m store.Marker) error {
			return r.add(keyAt(m.Session, m.Start), m.Index, spellMarker(m))
		}),
		drain(r, "samples", st.Samples(ctx, all), func(s store.TimedSample) error {
			return r.add(keyAt(s.Session, s.Time), s.Index, spellSample(s))
		}),
	)
}

func drain[T any](r *reading, q query, items iter.Seq2[T, error], visit func(T) error) error {
	for item, err := range items {
		if errors.Is(err, store.ErrPartial) {
			r.warnings[q] = err
			continue
		}
		if err == nil {
			err = visit(item)
		}
		if err != nil {
			return fmt.Errorf("query for %s: %w", q, err)
		}
	}
	return nil
}

func (r *reading) add(k key, at store.BlockIndex, content string) error {
	if k.seq < 0 || content != k.content() {
		return fmt.Errorf("%v, at %v, is false: %.200q", k, at, content)
	}
	if r.records[k] != 0 {
		return fmt.Errorf("%v came twice", k)
	}
	r.records[k] = at
	return nil
}

// readWhole is read for a store that must have no damage.
func readWhole(st *store.Store) (*reading, error) {
	r, err := read(st)
	for q, warning := range r.warnings {
		err = errors.Join(err, fmt.Errorf("query for %s: %w", q, warning))
	}
	return r, err
}
