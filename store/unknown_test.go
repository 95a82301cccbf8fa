package store_test

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store"
	kinds "github.com/profstore/profstore/store/internal/record"
)

// storeOf returns a store whose one chunk has the entries.
func storeOf(t *testing.T, entries [][]byte) *store.Store {
	t.Helper()
	m, err := chunkmgr.Open(t.TempDir(), nil)
	check(t, err)
	w := mmapring.New(m).NewWriter(0)
	check(t, errors.Join(errorOf(w.Rotate(entries...)), w.Close()))
	st := open(t, m.Dir(), nil)
	check(t, start(t, st, named("later")).Close())
	return st
}

func TestRecordsOfAnUnknownKindAreSkipped(t *testing.T) {
	t.Parallel()
	original := newStore(t, 0)
	var entries [][]byte
	for i, entry := range everyKindOfRecord(t, original) {
		// Profiles come first, and must not move, since they refer to each other by offset.
		if entries = append(entries, entry); kinds.Kind(entry[0]).IsEvent() {
			entries = append(entries, []byte{[]byte{40, 255}[i%2], 0xff, 0xff})
		}
	}
	st, q := storeOf(t, entries), store.Query{Name: "api"}
	wantTimeline(t, st, q, timelineOf(t, original, q))
	wantTotal(t, st, store.Query{Type: allocated.Name}, 2)
	wantNoDamage(t, st.Dir())
	// A copy cannot tell whose they are.
	wantError(t, viewOf(t, st).WriteBundle(t.Context(), io.Discard, q), store.ErrVersion)
}

func TestMarkerOfAnUndefinedTypeIsDamage(t *testing.T) {
	t.Parallel()
	st := storeOf(t, slices.DeleteFunc(everyKindOfRecord(t, newStore(t, 0)), func(entry []byte) bool { return kinds.Kind(entry[0]) == kinds.KindMarkerType }))
	wantError(t, lastError(st.Markers(t.Context(), store.Query{})), store.ErrPartial)
	wantTotal(t, st, store.Query{Type: allocated.Name}, 2)
	if len(damageIn(t, st.Dir())) == 0 {
		t.Error("verify has missed it")
	}
}
