package mmapring_test

import (
	"context"
	"fmt"
	"os"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
)

func Example() {
	dir, err := os.MkdirTemp("", "ring")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	chunks, err := chunkmgr.Open(dir, nil)
	if err != nil {
		panic(err)
	}
	ring := mmapring.New(chunks)

	if _, err := ring.Append([]byte("copied")); err != nil {
		panic(err)
	}
	if _, err := ring.Reserve(8, func(entry []byte) int { return copy(entry, "in place") }); err != nil {
		panic(err)
	}
	if err := ring.Close(); err != nil {
		panic(err)
	}

	for block, err := range ring.Blocks(context.Background(), 0) {
		if err != nil {
			panic(err)
		}
		fmt.Printf("chunk %d, offset %d: %s\n", block.Index.Chunk(), block.Index.Offset(), block.Entry)
	}
	// Output:
	// chunk 1, offset 104: copied
	// chunk 1, offset 115: in place
}
