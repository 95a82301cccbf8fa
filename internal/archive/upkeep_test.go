package archive

import (
	"context"
	"errors"
	"slices"
	"testing"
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
