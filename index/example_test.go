package index_test

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/profstore/profstore/index"
)

func Example() {
	dir, err := os.MkdirTemp("", "index")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	x := index.At(filepath.Join(dir, "index.db"))

	entry := &index.Chunk{Number: 1, End: 9000, Spans: []index.Span{
		{Offset: 104, Times: index.Range{Min: 10, Max: 19}},
		{Offset: 5000, Times: index.Range{Min: 20, Max: 29}},
	}}
	if err := x.Update([]*index.Chunk{entry}, func(index.ChunkNumber) bool { return false }, 1<<20); err != nil {
		panic(err)
	}

	chunks, err := x.Load(func(index.ChunkNumber) bool { return true })
	if err != nil {
		panic(err)
	}
	for i, span := range chunks[1].Spans {
		if span.Times.Overlaps(index.Range{Min: 25, Max: 40}) {
			fmt.Println("read from", span.Offset, "to", chunks[1].SpanEnd(i))
		}
	}
	// Output: read from 5000 to 9000
}
