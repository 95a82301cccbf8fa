package archive

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/profstore/profstore/store"
)

func TestExpiredFilesStayGoneAndALostJournalShipsAgain(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s := h.start("api")
	h.write(s)
	h.ship(to)
	for _, table := range []string{"samples", "markers", "counters"} {
		for _, key := range keysOf(t, to, table) {
			delete(to.files, key)
		}
	}
	expired := len(h.written)
	h.write(s)
	h.ship(to)
	wantOnce(t, to, h.written[expired:])

	stats, err := h.Stats(t.Context())
	check(t, err)
	delete(to.files, (&journal{store: stats.ID}).key())
	h.ship(to)
	wantOnce(t, to, slices.Concat(h.written, h.written[expired:]))
}

func TestPruningRemovesNothingFromTheArchive(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s := h.start("api")
	h.write(s)
	check(t, s.Close())
	h.ship(to)
	_, _, err := h.PruneSessions(t.Context(), s.ID())
	check(t, err)
	h.write(h.start("api"))
	equal(t, "sessions reported as lost", h.ship(to).LostSessions, 0)
	wantOnce(t, to, h.written)
}

// A downDestination counts how often it is asked.
type downDestination struct {
	Destination
	asked int
}

func (d *downDestination) Get(context.Context, string) ([]byte, string, error) {
	d.asked++
	return nil, "", errUnavailable
}

func TestASingleRunGivesUpAfterFiveTries(t *testing.T) {
	t.Parallel()
	to := &downDestination{Destination: newMemory()}
	if _, err := newHost(t, nil).archiver(to).Ship(t.Context()); !errors.Is(err, errUnavailable) || to.asked != 5 {
		t.Errorf("after %d tries: %v", to.asked, err)
	}
}

func TestCPUTimeGetsRowsOfItsOwnOnlyWhereItHasNone(t *testing.T) {
	t.Parallel()
	h, to := newHost(t, nil), newMemory()
	s, counted, cpu := h.start("api"), store.ValueType{Name: "samples", Unit: "count"}, store.ValueType{Name: "cpu", Unit: "microseconds"}
	for _, types := range [][]store.ValueType{{counted}, {counted, cpu}} {
		values := []int64{3, 100}[:len(types)]
		_, err := s.WriteProfile(&store.Profile{Kind: store.CPU, Types: types, PeriodType: cpu, Period: 10, Samples: []store.Sample{{Values: values}}})
		check(t, errors.Join(err, s.WriteSample(store.TimedSample{Sampling: &store.Sampling{Kind: store.CPU, Types: types, Interval: 7}, Values: values})))
	}
	h.ship(to)
	totals := map[string]int64{}
	for _, row := range rowsOf[sampleRow](t, to, "samples") {
		totals[row.Type+"/"+row.Unit] += row.Value
	}
	equal(t, "CPU time", totals["cpu/nanoseconds"], 30_000+21+2*100_000)
	equal(t, "samples", totals["samples/count"], 12)
}
