package store_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/profstore/profstore/store"
)

func TestRenewKeepsAStoreThatIsThereAndReplacesOneThatIsNot(t *testing.T) {
	st := newStore(t, 0)
	renew := func() *store.Store {
		t.Helper()
		next, err := st.Renew()
		check(t, err)
		return next
	}
	want := store.Limits{MaxBytes: 4 << 20, MaxAge: time.Hour}
	check(t, errorOf(open(t, st.Dir(), nil).SetLimits(want)))
	if renew() != st {
		t.Fatal("an intact store was replaced")
	}

	check(t, os.Remove(filepath.Join(st.Dir(), "meta")))
	if renew() != st {
		t.Fatal("a store that lacked only its meta file was replaced")
	}
	before := statsOf(t, st).ID

	check(t, os.RemoveAll(st.Dir()))
	next := renew()
	defer next.Close()
	if got := statsOf(t, next); got.ID == before || got.Limits != want {
		t.Errorf("the new store is %s with %+v, and the old one was %s with %+v", got.ID, got.Limits, before, want)
	}
	wantError(t, errorOf(reader(t, st.Dir()).Renew()), store.ErrReadOnly)
}
