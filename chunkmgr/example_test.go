package chunkmgr_test

import (
	"fmt"
	"os"

	"github.com/profstore/profstore/chunkmgr"
)

func Example() {
	dir, err := os.MkdirTemp("", "chunks")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m, err := chunkmgr.Open(dir, nil)
	if err != nil {
		panic(err)
	}

	w := m.NewWriter(0)
	hello := func(_ chunkmgr.Number, _ uint32, tail []byte) (blocks uint32, err error) {
		copy(tail, "hello")
		return 1, nil
	}
	if err := w.Rotate(5, hello); err != nil { // starts a chunk
		panic(err)
	}
	if err := w.Put(5, hello); err != nil { // goes on in it
		panic(err)
	}
	if err := w.Close(); err != nil {
		panic(err)
	}

	listing, err := m.List()
	if err != nil {
		panic(err)
	}
	for _, c := range listing.Chunks {
		fmt.Printf("chunk %d is %v with %d blocks\n", c.Number, c.State, c.Published.Blocks)
	}
	// Output: chunk 1 is parked with 2 blocks
}
