package view

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/exporter"
	"github.com/profstore/profstore/internal/formats/firefox"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// maxFirefoxEvents bounds firefox.json, which is built in memory, and by as little as `ls -l`.
// A longer session gives its end.
const maxFirefoxEvents = 250_000

func (b *builder) firefox(w io.Writer) error {
	err := b.keepLatestEvents()
	if errors.Is(err, store.ErrAmbiguous) && b.chooseType() {
		err = b.keepLatestEvents()
	}
	format, unknown := exporter.Named("firefox")
	if err := cmp.Or(err, unknown); err != nil {
		return err
	}
	write, err := format.Prepare(b.ctx, exporter.Request{Source: b.source()})
	if errors.Is(err, store.ErrNoData) {
		return firefox.Write(w, &firefox.Export{Recordings: []*firefox.Recording{{Name: b.session.Name}}})
	}
	if write == nil {
		return err
	}
	return cmp.Or(analysis.Tolerate(err, b.noteDamage), write(w))
}

// keepLatestEvents narrows the query to the latest events that the file may have. Damage is left
// for the export to tell of.
func (b *builder) keepLatestEvents() error {
	var read analysis.Outcome
	end, untyped := tail{room: b.firefoxEvents}, store.Query{Sessions: b.query.Sessions}
	analysis.Each(&read, b.view.Terms(b.ctx, b.query), analysis.Always(func(t *store.Term) {
		if t.Type.Mode != store.Snapshot { // those are averaged into one
			end.add(t.Time, len(t.Samples))
		}
	}))
	if b.session.Markers > 0 {
		analysis.Each(&read, b.view.Markers(b.ctx, untyped), analysis.Always(func(k store.Marker) { end.add(k.Time(), 1) }))
	}
	if b.session.Counters > 0 {
		analysis.Each(&read, b.view.Counters(b.ctx, untyped), analysis.Always(func(v store.CounterValue) { end.add(v.Time, 1) }))
	}
	if end.trim(); read.Failure == nil && end.cut {
		b.query.Since = time.Unix(0, end.earliest)
		b.omissions = append(b.omissions, "the session is long, so this starts at "+term.Time(b.query.Since)+"; profstore export takes any window")
	}
	return read.Failure
}

// A tail finds the latest moments whose events fit its room, given moments in any order.
type tail struct {
	room     int
	moments  []moment
	cut      bool
	earliest int64 // of those that fit, once some are cut
}

type moment struct {
	at     int64
	events int
}

func (t *tail) add(at time.Time, events int) {
	if events == 0 || t.cut && at.UnixNano() < t.earliest {
		return
	}
	if t.moments = append(t.moments, moment{at.UnixNano(), events}); len(t.moments) > 2*t.room {
		t.trim()
	}
}

// trim drops what does not fit, but never the latest moment.
func (t *tail) trim() {
	slices.SortFunc(t.moments, func(a, b moment) int { return cmp.Compare(b.at, a.at) })
	events := 0
	for i, m := range t.moments {
		if events += m.events; events > t.room && i > 0 {
			t.moments, t.earliest, t.cut = t.moments[:i], t.moments[i-1].at, true
			return
		}
	}
}
