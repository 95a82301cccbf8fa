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

func (m *making) firefox(w io.Writer) error {
	err := m.keepToTheEnd()
	if errors.Is(err, store.ErrAmbiguous) && m.chooseType() {
		err = m.keepToTheEnd()
	}
	format, unknown := exporter.Named("firefox")
	if err := cmp.Or(err, unknown); err != nil {
		return err
	}
	write, err := format.Prepare(m.ctx, exporter.Request{Source: analysis.Source{Store: m.st, Query: m.query}})
	if errors.Is(err, store.ErrNoData) {
		return firefox.Write(w, &firefox.Export{Recordings: []*firefox.Recording{{Name: m.session.Name}}})
	}
	if write == nil {
		return err
	}
	return cmp.Or(analysis.Tolerate(err, m.noteDamage), write(w))
}

// keepToTheEnd narrows the query to the latest events that the file may have. Damage is left
// for the export to tell of.
func (m *making) keepToTheEnd() error {
	var read analysis.Outcome
	end, untyped := tail{room: m.firefoxEvents}, store.Query{Sessions: m.query.Sessions}
	analysis.Each(&read, m.st.Terms(m.ctx, m.query), analysis.Always(func(t *store.Term) {
		if t.Type.Mode != store.Snapshot { // those are averaged into one
			end.add(t.Time, len(t.Samples))
		}
	}))
	if m.session.Markers > 0 {
		analysis.Each(&read, m.st.Markers(m.ctx, untyped), analysis.Always(func(k store.Marker) { end.add(k.Time(), 1) }))
	}
	if m.session.Counters > 0 {
		analysis.Each(&read, m.st.Counters(m.ctx, untyped), analysis.Always(func(v store.CounterValue) { end.add(v.Time, 1) }))
	}
	if end.trim(); read.Failure == nil && end.cut {
		m.query.Since = time.Unix(0, end.earliest)
		m.lacks = append(m.lacks, "the session is long, so this starts at "+term.Time(m.query.Since)+"; profstore export takes any window")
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
