package importer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/internal/formats/perf"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

// A part is what is committed at once: a whole file, a stretch of a long one, or the lines that
// arrived together.
type part struct {
	formats.Content
	bundle    *store.Bundle   // in place of the Content
	resources []otlp.Resource // likewise
	from      *input
	last      bool
	finite    bool  // more parts follow, but not without end
	err       error // what is wrong with the file after this part
}

// read parses the input, and passes on its parts. The last one says how it ended.
func (in *input) read(ctx context.Context, kind store.Kind, emit func(part)) {
	final := part{from: in, last: true}
	if data := in.kept; data != nil {
		in.kept = nil
		final.err = final.parse(data, kind)
		in.addNames(&final.Content)
		emit(final)
		return
	}
	// Lines are passed on before each read that might wait, so none sits in a buffer.
	beforeRead := func() error {
		if final.Timeline.Len() > 0 {
			if kind != "" && in.perfData.Load() {
				setKind(final.Timeline.Samples, kind)
			}
			emit(part{from: in, Content: formats.Content{Program: final.Program, Timeline: final.Timeline}})
			final.Timeline = store.Timeline{}
		}
		return ctx.Err()
	}
	final.err = in.withText(beforeRead, func(text *text) error {
		if text.isLines() {
			return jsonl.Read(text, kind, &final.Timeline)
		}
		if text.isPerfData && in.symbols != nil {
			return in.readPerfData(ctx, text, kind, &final.Content)
		}
		if isLong, err := text.isLongPerfScript(); err != nil {
			return err
		} else if isLong {
			final.Content, err = streamPerfScript(text, in.Source, kind, func(c formats.Content) { emit(part{Content: c, from: in, finite: true}) })
			return err
		}
		data, err := text.readAll()
		if err == nil {
			err = final.parse(data, kind)
			in.addNames(&final.Content)
		}
		return err
	})
	emit(final)
}

// streamPerfScript passes on all parts but the last, which it returns.
func streamPerfScript(r io.Reader, from formats.Source, kind store.Kind, emit func(formats.Content)) (formats.Content, error) {
	parts := 0
	last, err := perf.Stream(r, from, func(c formats.Content) {
		fillIn(&c, kind, from.Period)
		emit(c)
		parts++
	})
	if err != nil && parts > 0 {
		err = fmt.Errorf("%w; most of the samples before that are stored", err)
	}
	fillIn(&last, kind, from.Period)
	return last, err
}

// peekTime returns the time of a pprof or OTLP file, or else the zero time. The time is at the
// file's end, so the input keeps what was read if that fits the room that is left.
func (in *input) peekTime(room *atomic.Int64) (t time.Time) {
	var data []byte
	err := in.withText(neverStop, func(text *text) (err error) {
		if text.mayHaveTime() {
			data, err = text.readAll()
		}
		return err
	})
	if err != nil { // it is met again, and reported
		return time.Time{}
	}
	if room.Add(-int64(cap(data))) >= 0 {
		in.kept = data
	}
	if otlp.Recognise(data) {
		resources, _ := otlp.ParseFile(data, in.Source) // an error is met again
		return otlp.Start(resources)
	}
	return pprof.Time(data)
}

func neverStop() error { return nil }

// Read reads one whole file of any format, gzipped or not, within the limits for a file, and
// returns content that a store will take. kind, if given, overrides the file's own. A zero
// from.Time means now.
func Read(r io.Reader, from formats.Source, kind store.Kind) (c formats.Content, err error) {
	in := readerInput(from.Name, r)
	in.Time = cmp.Or(from.Time, in.Time)
	err = in.withText(neverStop, func(text *text) error {
		isLines := text.isLines()
		data, err := text.readAll()
		switch {
		case err != nil:
			return err
		case !isLines:
			c, err = parse(data, in.Source, kind)
			return cmp.Or(err, checkContent(&c))
		}
		if err = jsonl.Read(bytes.NewReader(data), kind, &c.Timeline); err == nil && c.Timeline.Len() == 0 {
			return errNoEvents
		}
		return err
	})
	if err != nil {
		return formats.Content{}, err
	}
	return c, nil
}
