package store_test

import (
	"crypto/sha256"
	"errors"
	"slices"
	"testing"

	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/store"
)

// sealBundle makes a bundle of one chunk, as docs/format.md has it.
func sealBundle(sessions, packed []byte) []byte {
	file := wire.Encoder("profbndl")
	file.Fixed32(1)
	file.Raw(sessions)
	file.Bytes(packed)
	sum := sha256.Sum256(file)
	return append(file, sum[:]...)
}

// FuzzBundle imports any contents, with a right checksum. Records that cannot be decoded may get in,
// but then verify must find them, and they must spoil no other session.
func FuzzBundle(f *testing.F) {
	sessions, plain := []byte{1, 1, 0}, wire.Encoder{0}
	for _, entry := range everyKindOfRecord(f, newStore(f, 0)) {
		plain.Bytes(entry)
	}
	check(f, errorOf(store.ReadBundle(sealBundle(sessions, plain))))
	f.Add(sessions, []byte(plain))
	f.Fuzz(func(t *testing.T, sessions, packed []byte) {
		b, err := store.ReadBundle(sealBundle(sessions, packed))
		if err != nil {
			wantError(t, err, store.ErrDamaged)
			return
		}
		st := newStore(t, 0)
		bystander, _ := record(t, st, named("api"), cpuAt(0, 100))
		ids, err := st.ImportBundle(t.Context(), b, "", nil)
		check(t, err)
		for s, err := range st.Sessions(t.Context(), store.Query{}) {
			if err == nil && s.ID != bystander && !slices.Contains(ids, s.ID) {
				t.Errorf("it made session %v, and returned %v", s.ID, ids)
			}
		}
		tree, err := st.CallTree(t.Context(), store.Query{Sessions: []store.SessionID{bystander}})
		if err != nil && !errors.Is(err, store.ErrPartial) || tree.Total != 100 {
			t.Fatalf("another session now gives %+v, %v", tree, err)
		}
		if len(damageIn(t, st.Dir())) == 0 {
			wantSessions(t, st, store.Query{}, append([]store.SessionID{bystander}, ids...)...)
		}
	})
}
