package chrome

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

// An event has its times in microseconds.
type event struct {
	offset         int // in the file
	phase          byte
	local, global  bool // what id2 says of the reach of its ID
	ts, dur        float64
	fraction       time.Duration // of a microsecond, if ts is too large to hold it
	name, category string
	id, scope      string
	thread         *store.Thread
	args           []byte
}

func (e *event) isInstant() bool { return e.phase == 'i' || e.phase == 'I' || e.phase == 'R' }

func (e *event) blame(err error) error { return fmt.Errorf("the event at byte %d: %w", e.offset, err) }

// readEvents reads the list of events, and returns the rest of the file. A tracer that is killed
// leaves its list open, which the format allows.
func (t *trace) readEvents(data []byte) (frame []byte, err error) {
	list := rawjson.First(data)
	bare := list != nil
	if !bare {
		list = rawjson.First(rawjson.Seek(data, "traceEvents"))
	}
	if list == nil {
		if err := rawjson.Check(data, 0); err != nil {
			return nil, fmt.Errorf("the trace is %w", err)
		}
		return nil, errors.New("the trace's traceEvents is not a list")
	}
	head := data[:len(data)-len(list)]
	if err := t.v8.Count(rawjson.Len(data[len(head)-1:])); err != nil {
		return nil, err
	}
	text, rest := rawjson.Next(list)
	for ; text != nil; text, rest = rawjson.Next(rest) {
		offset := len(data) - len(rest) - len(text)
		switch err := rawjson.Check(text, offset); {
		case bare && len(rest) == 0 && errors.Is(err, rawjson.ErrTruncated):
			t.Warnings = append(t.Warnings, "it stops in the middle of an event, which is left out")
		case err != nil:
			return nil, fmt.Errorf("the trace is %w", err)
		default:
			if err := t.readEvent(text, offset); err != nil {
				return nil, err
			}
		}
	}
	if len(rest) == 0 {
		if !bare {
			t.Warnings = append(t.Warnings, "the trace was never closed, so its last events may be missing")
		}
		return head, nil
	}
	frame = slices.Concat(head, rest)
	if err := rawjson.Check(frame, len(data)-len(frame)); err != nil {
		return nil, fmt.Errorf("the trace is %w", err)
	}
	return frame, nil
}

func (t *trace) readEvent(object []byte, offset int) error {
	e := &event{offset: offset, dur: -1}
	var phase, ts, pid, tid []byte
	for key, value := range rawjson.Members(object) {
		switch string(key) {
		case "ph":
			phase = value
		case "ts":
			ts = value
		case "pid":
			pid = value
		case "tid":
			tid = value
		case "dur":
			if dur, ok := rawjson.Float(value); ok {
				e.dur = dur
			}
		case "name":
			e.name = t.texts.Of(value)
		case "cat":
			e.category = t.texts.Of(value)
		case "scope":
			e.scope = t.texts.Of(value)
		case "id":
			e.id = rawjson.Text(value)
		case "id2":
			for reach, id := range rawjson.Members(value) {
				e.id, e.local, e.global = rawjson.Text(id), string(reach) == "local", string(reach) == "global"
			}
		case "args":
			e.args = value
		}
	}
	if len(phase) == len(`"X"`) {
		e.phase = phase[1]
	}
	var timed bool
	switch e.ts, e.fraction, timed = parseTime(ts); {
	case phase == nil && len(object) <= len("{ }"): // it only follows the last comma
	case e.phase == 'M':
		return t.readMetadata(e, pid, tid)
	case unkept(e) != "":
		t.leftOut[unkept(e)]++
	case !timed:
		t.leftOut[untimed]++
	default:
		var err error
		e.thread, err = t.thread(pid, tid)
		t.events = append(t.events, e)
		return cmp.Or(err, t.countArgs(e))
	}
	return nil
}

// parseTime reads microseconds. A float would round those since 1970 to a quarter of one.
func parseTime(text []byte) (microseconds float64, fraction time.Duration, ok bool) {
	microseconds, ok = rawjson.Float(text)
	if microseconds < 1e12 || microseconds > 1<<53 || bytes.IndexByte(text, '.') < 0 {
		return microseconds, 0, ok
	}
	digits := bytes.Trim(text, `"`)
	exact, isExact := new(big.Rat).SetString(string(digits[:min(len(digits), 100)]))
	if len(digits) > 100 || !isExact {
		return microseconds, 0, ok
	}
	nanoseconds, _ := strconv.ParseInt(exact.Mul(exact, big.NewRat(1000, 1)).FloatString(0), 10, 64) // it is below 2^63
	return float64(nanoseconds / 1000), time.Duration(nanoseconds % 1000), ok
}

const untimed = "with no time"

// unkept says what an event is, if the store has nothing like it.
func unkept(e *event) string {
	switch e.phase {
	case 'X', 'B', 'E', 'b', 'e', 'n', 'S', 'T', 'p', 'F', 'i', 'I', 'R', 'C':
		return ""
	case 's', 't', 'f':
		return "of flows"
	case 'N', 'O', 'D':
		return "of objects and screenshots"
	case 'v', 'V':
		return "of memory dumps"
	case 'P':
		if e.name == profileHead || e.name == profileChunk {
			return ""
		}
	}
	return "of other phases"
}
