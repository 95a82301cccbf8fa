package perfdata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/perf"
	"github.com/profstore/profstore/internal/native/perfevent"
	"github.com/profstore/profstore/internal/native/symbolize"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

const (
	// maxQueuedBytes is how many records wait to be put in order, if perf does not say sooner.
	maxQueuedBytes = 256 << 20
	maxWarnings    = 100

	truncatedWarning = "the file is truncated; its whole samples are stored"
)

// A reader turns records into samples.
type reader struct {
	ctx       context.Context
	opts      Options
	out       *formats.Content
	header    header
	streaming bool
	warned    map[string]bool

	queue             perfevent.Queue
	latest, lastRound time.Duration // the newest record so far, and at the end of the last round

	tracker  *symbolize.Tracker
	names    map[*perfevent.Attr]string
	first    time.Duration // of the first sample
	samples  []store.TimedSample
	measures []perf.Measure
	taken    int // samples
	lost     uint64
}

func (r *reader) close() {
	if r.tracker != nil {
		r.tracker.Close()
	}
}

func (r *reader) warn(text string) {
	if !r.warned[text] && len(r.warned) < maxWarnings {
		r.warned[text], r.out.Warnings = true, append(r.out.Warnings, text)
	}
}

func (r *reader) readAll(data io.Reader, offset int64) error {
	reached, err := eachRecord(data, offset, r.take)
	switch cause, damaged := errors.AsType[damage](err); {
	case damaged:
		err = fmt.Errorf("the file is damaged near byte %d: %w", reached, cause.error)
		r.warn(err.Error() + "; the samples before that are stored")
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.warn(truncatedWarning)
	case err != nil:
		return err
	}
	if err := r.release(math.MaxInt64); err != nil {
		return err
	}
	if r.taken == 0 {
		return cmp.Or(err, errors.New("perf.data holds no samples"))
	}
	if r.lost > 0 {
		r.warn("perf lost " + term.Count(r.lost, "record") + ", so samples are missing")
	}
	return r.deliver()
}

func (r *reader) take(h perfevent.Header, body []byte) error {
	const nameUpdate = 2
	switch {
	case h.Type == typeAttr && len(body) >= 8:
		size := min(uint64(le.Uint32(body[4:])), uint64(len(body)))
		return r.header.addEvent(body[:size], body[size:])
	case h.Type == typeFeature && len(body) >= 8:
		r.header.addFeature(le.Uint64(body), body[8:])
	case h.Type == typeBuildID:
		r.header.addBuildID(h, body)
	case h.Type == typeEventUpdate && len(body) > 16 && le.Uint64(body) == nameUpdate:
		if e := r.header.byID[perfevent.EventID(le.Uint64(body[8:]))]; e != nil {
			e.rename(text(body[16:]))
		}
	case h.Type == typeFinishedRound:
		// perf has emptied each CPU's buffer once more. Nothing older than the round before can come now.
		until := r.lastRound
		r.lastRound = r.latest
		return r.release(until)
	case h.Type < typeAttr:
		return r.enqueue(h, body)
	}
	return r.ctx.Err()
}

func (r *reader) enqueue(h perfevent.Header, body []byte) error {
	if len(r.header.events) == 0 {
		return damage{errors.New("a record comes before its event")}
	}
	first := r.header.events[0]
	record, err := cmp.Or(r.header.byID[first.attr.ID(h, body)], first).attr.Decode(h, body)
	if err != nil {
		return damage{err}
	}
	if record.Event != nil {
		r.queue.Add(record)
		r.latest = max(r.latest, record.Time)
	}
	if r.queue.Bytes() > maxQueuedBytes {
		return r.release(r.latest)
	}
	return r.ctx.Err()
}

// release turns the records up to a time into samples.
func (r *reader) release(until time.Duration) error {
	due := r.queue.TakeUntil(until)
	if len(due) == 0 {
		return nil
	}
	if r.tracker == nil { // by now, a pipe has told its header
		const anyTime = 100 * 365 * 24 * time.Hour
		r.tracker = symbolize.NewTracker(r.opts.Symbols, symbolize.Recording{
			Ended: cmp.Or(r.opts.Written, time.Now().Add(anyTime)), BuildIDs: r.header.buildIDs, KernelRelease: r.header.release,
		}, r.warn)
	}
	if r.streaming {
		r.tracker.Tidy()
	}
	for _, record := range due {
		if err := r.use(record); err != nil {
			return err
		}
	}
	if r.streaming {
		return r.deliver()
	}
	return nil
}

func (r *reader) use(record perfevent.Record) error {
	switch e := record.Event.(type) {
	case *perfevent.Sample:
		return r.addSample(record, e)
	case *perfevent.Lost:
		r.lost += e.Count
		return nil
	case *perfevent.Mmap: // the first is the program's own
		if name := path.Base(strings.TrimSuffix(e.Path, " (deleted)")); r.out.Program == "" && !e.Kernel && path.IsAbs(e.Path) && len(name) <= 255 {
			r.out.Program = name
		}
	}
	r.tracker.Note(record)
	threads, mappings := r.tracker.Holds()
	return cmp.Or(formats.Within(threads, formats.MaxThreads, "threads at once"), formats.Within(mappings, formats.MaxEntries, "mappings at once"))
}

func (r *reader) addSample(record perfevent.Record, s *perfevent.Sample) error {
	if r.taken++; r.taken == 1 {
		r.first = record.Time
	}
	sample := store.TimedSample{Time: r.opts.Began.Add(record.Time - r.first)}
	if !r.header.epoch.IsZero() {
		sample.Time = r.header.epoch.Add(record.Time)
	}
	if s.Period > math.MaxInt64 {
		return fmt.Errorf("the period %d: %w", s.Period, store.ErrOverflow)
	}
	sample.Thread, sample.Stack = r.tracker.Sample(record, s)
	r.samples = append(r.samples, sample)
	r.measures = append(r.measures, perf.Measure{Event: r.nameOf(s.Attr), Period: int64(s.Period), CPU: int(s.CPU)})
	threads, _ := r.tracker.Holds()
	return cmp.Or(formats.Within(len(r.samples)+len(r.out.Timeline.Samples), formats.MaxEvents, "samples"),
		formats.Within(r.tracker.Paths(), formats.MaxPaths, "different call paths"), formats.Within(threads, formats.MaxThreads, "threads at once"))
}

func (r *reader) nameOf(attr *perfevent.Attr) string {
	if r.names[attr] == "" {
		r.names = map[*perfevent.Attr]string{}
		for _, e := range r.header.events {
			r.names[e.attr] = e.name
		}
	}
	return r.names[attr]
}

// deliver adds the samples so far to the timeline.
func (r *reader) deliver() error {
	if len(r.samples) == 0 {
		return nil
	}
	var names []string
	for _, e := range r.header.events {
		if name := r.nameOf(e.attr); !strings.HasPrefix(name, dummyEvent) {
			names = append(names, name)
		}
	}
	warnings, err := perf.Weigh(r.samples, r.measures, names)
	for _, text := range warnings {
		r.warn(text)
	}
	if err == nil {
		r.out.Timeline.Samples, r.samples, r.measures = append(r.out.Timeline.Samples, r.samples...), nil, nil
	}
	return err
}
