package mmapring_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
)

// FuzzScan writes a patch over the blocks of a chunk.
func FuzzScan(f *testing.F) {
	m, err := chunkmgr.Open(f.TempDir(), nil)
	if err != nil {
		f.Fatal(err)
	}
	ring, entries := mmapring.New(m), map[mmapring.BlockIndex][]byte{}
	for i := range 12 {
		entry := noise(uint64(i), 1+i*i*2)
		index, appendErr := ring.Append(entry)
		entries[index], err = entry, errors.Join(err, appendErr)
	}
	closeErr := ring.Close()
	chunk, openErr := m.OpenChunk(1)
	if err := errors.Join(err, closeErr, openErr); err != nil {
		f.Fatal(err)
	}
	defer chunk.Close()
	sound, err := os.ReadFile(chunk.Path)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint16(0), []byte{0xFF, 0xFF, 0xFF, 0xFF, 0x7F})
	f.Fuzz(func(t *testing.T, offset uint16, patch []byte) {
		b := slices.Clone(sound[:chunk.Published.End])
		blocks := b[chunkmgr.HeaderSize:]
		copy(blocks[int(offset)%len(blocks):], patch)
		check(t, os.WriteFile(chunk.Path, b, 0o600))
		at, intact, reported := mmapring.IndexOf(1, chunkmgr.HeaderSize), 0, false
		for block, err := range mmapring.Scan(chunk, chunkmgr.HeaderSize, chunk.Published.End) {
			if block.Index != at || err == nil && !bytes.Equal(block.Entry, entries[at]) {
				t.Fatalf("at %v came %+v, %v", at, block, err)
			}
			if at, reported = block.Next, reported || err != nil; err == nil {
				intact++
			}
		}
		if reported != (intact < len(entries)) {
			t.Fatalf("%d blocks are intact, and damage reported is %v", intact, reported)
		}
	})
}
