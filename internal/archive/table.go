package archive

import (
	"bytes"
	"cmp"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

// Rows wait in memory to be encoded, which is quicker for many at once. A writer is costly, so only
// a few partitions get one early. The rows of the others wait until their files are closed.
const (
	maxWriters  = 4
	encodeBytes = 256 << 10 // of one file's rows
	maxWaiting  = 8 << 20   // of a table's

	// These are about what a row, and each call in its stack, take while they wait.
	rowBytes  = 256
	callBytes = 32
)

// pageBytes is large because stacks repeat, and a page is compressed alone.
const pageBytes = 1 << 20

var codec = &zstd.Codec{Level: zstd.SpeedBetterCompression}

// A table writes rows to a file for each partition.
type table[Row any] struct {
	batch *batch
	name  Table
	rows  int64 // in this batch

	files            map[partition]*openFile[Row]
	writers          int
	waiting, encoded int64 // bytes, in all the files
}

type openFile[Row any] struct {
	rows    []Row
	waiting int64
	writer  *parquet.GenericWriter[Row]
	data    bytes.Buffer
}

// add keeps the row, which refers to so many bytes of its own.
func (t *table[Row]) add(at partition, row Row, extra int) {
	if t.batch.unpartitioned {
		at = partition{}
	}
	f, size := t.fileFor(at), int64(rowBytes+extra)
	f.rows, f.waiting = append(f.rows, row), f.waiting+size
	t.rows, t.waiting = t.rows+1, t.waiting+size
	if f.waiting >= encodeBytes && (f.writer != nil || t.writers < maxWriters) {
		t.encode(f, pageBytes)
	} else if t.waiting >= maxWaiting {
		t.closeFiles()
	}
}

func (t *table[Row]) fileFor(at partition) *openFile[Row] {
	if t.files == nil {
		t.files = map[partition]*openFile[Row]{}
	}
	if t.files[at] == nil {
		t.files[at] = &openFile[Row]{}
	}
	return t.files[at]
}

// encode hands the waiting rows to the file's writer. A new one gets pages of the given size.
func (t *table[Row]) encode(f *openFile[Row], page int64) {
	if f.writer == nil {
		f.writer = parquet.NewGenericWriter[Row](&f.data,
			parquet.Compression(codec),
			parquet.PageBufferSize(int(page)),
			parquet.DataPageStatistics(false),
			// The oldest pages and encodings are the ones that every engine reads.
			parquet.DataPageVersion(1),
			parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.RLEDictionary),
			parquet.DefaultEncodingFor(parquet.Int32, &parquet.RLEDictionary),
			parquet.DefaultEncodingFor(parquet.Int64, &parquet.RLEDictionary),
		)
		t.writers++
	}
	before := f.writer.Size()
	_, err := f.writer.Write(f.rows)
	t.batch.err, t.encoded, t.waiting = cmp.Or(t.batch.err, err), t.encoded+f.writer.Size()-before, t.waiting-f.waiting
	f.rows, f.waiting = f.rows[:0], 0
}

func (t *table[Row]) closeFiles() {
	for at, f := range t.files {
		t.encode(f, min(pageBytes, f.waiting+rowBytes)) // each column takes a page's room at once
		t.batch.err = cmp.Or(t.batch.err, f.writer.Close())
		t.batch.addFile(t.name, at, bytes.Clone(f.data.Bytes())) // without the room to spare
		delete(t.files, at)
	}
	t.writers, t.encoded = 0, 0
}

func (t *table[Row]) called() Table { return t.name }

// takeRows returns the number of rows in this batch, and starts the next.
func (t *table[Row]) takeRows() (rows int64) {
	rows, t.rows = t.rows, 0
	return rows
}

func (t *table[Row]) open() (files int, bytes int64) { return len(t.files), t.waiting + t.encoded }

func (t *table[Row]) ensureFile(at partition) {
	if t.rows == 0 {
		t.fileFor(at)
		t.closeFiles()
	}
}
