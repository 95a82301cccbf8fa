package chunkmgr

import (
	"encoding/binary"
	"os"
	"testing"

	"github.com/profstore/profstore/internal/wire"
)

func FuzzHeader(f *testing.F) {
	m, err := Open(f.TempDir(), nil)
	if err != nil {
		f.Fatal(err)
	}
	end := Extent{End: 200, Blocks: 2}
	sound := header{identity{number: 1, storeID: m.storeID, capacity: 4096}, end, status{synced: end, state: Sealed}}
	f.Add(sound.encode(), true)
	f.Fuzz(func(t *testing.T, input []byte, checksummed bool) {
		b := make([]byte, HeaderSize)
		if copy(b, input); checksummed {
			copy(b[16:], m.storeID[:])
			binary.LittleEndian.PutUint32(b[publishedOffset-4:], wire.Checksum(0, b[:publishedOffset-4]))
			binary.LittleEndian.PutUint32(b[HeaderSize-4:], wire.Checksum(0, b[statusOffset:HeaderSize-4]))
		}
		check(t, os.WriteFile(m.path(1), b, 0o600))
		r, err := m.openChunk(1, os.O_RDONLY)
		check(t, err)
		defer r.Close()
		ordered := HeaderSize <= r.Synced.End && r.Synced.End <= r.Published.End
		if !ordered || r.State < Parked || r.State > Unreadable || r.State == Unreadable && r.Damage == nil ||
			r.Damage == nil && r.Published.End > r.header.capacity {
			t.Fatalf("got %+v", r.Info)
		}
	})
}
