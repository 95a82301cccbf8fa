package archive

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

const (
	fileSuffix = ".parquet"

	// maxOpenFiles bounds a table's memory when the times of its records jump between days.
	maxOpenFiles = 4
	// maxFiles bounds the requests that a batch needs, all of which a failure repeats.
	maxFiles = 256
)

// A batch is the files that will be committed together. They are built in memory.
type batch struct {
	journal  *journal
	sessions table[sessionRow]
	samples  table[sampleRow]
	markers  table[markerRow]
	counters table[counterRow]
	stacks   flattener

	files []file // those that are closed
	bytes int64  // in them
	first partition
	err   error // the first; it spoils the batch
}

// anyTable is what the tables have in common, whatever their rows.
type anyTable interface {
	openBytes() int64
	closeFiles()
	ensureFile(partition)
}

func newBatch(j *journal) *batch {
	b := &batch{journal: j}
	b.sessions = table[sessionRow]{batch: b, name: "sessions"}
	b.samples = table[sampleRow]{batch: b, name: "samples"}
	b.markers = table[markerRow]{batch: b, name: "markers"}
	b.counters = table[counterRow]{batch: b, name: "counters"}
	return b
}

func (b *batch) tables() [4]anyTable {
	return [...]anyTable{&b.sessions, &b.samples, &b.markers, &b.counters}
}

// full reports whether the batch should take no more.
func (b *batch) full(limit int64) bool {
	size := b.bytes
	for _, t := range b.tables() {
		size += t.openBytes()
	}
	return size >= limit || len(b.files) >= maxFiles || b.err != nil
}

func (b *batch) closeFiles() {
	for _, t := range b.tables() {
		t.closeFiles()
	}
}

// take returns the files, and starts the next batch.
func (b *batch) take() ([]file, Rows, error) {
	b.closeFiles()
	// Engines cannot read a table that has no file, so a store's first batch leaves none without.
	if progress := &b.journal.progress; !progress.Founded && len(b.files) > 0 {
		for _, t := range b.tables() {
			t.ensureFile(b.first)
		}
		progress.Founded = true
	}
	files, rows, err := b.files, Rows{b.sessions.rows, b.samples.rows, b.markers.rows, b.counters.rows}, b.err
	b.files, b.bytes = nil, 0
	b.sessions.rows, b.samples.rows, b.markers.rows, b.counters.rows = 0, 0, 0, 0
	return files, rows, err
}

// addFile gives a file a name that no other content has had, even if the journal was lost.
func (b *batch) addFile(table string, at partition, data []byte) {
	if len(b.files) == 0 {
		b.first = at
	}
	key := fmt.Sprintf("%s/%s/%s-%08d-%s%s", table, at, b.journal.store, b.journal.progress.Batches+1, strings.ToLower(rand.Text()[:12]), fileSuffix)
	b.files, b.bytes = append(b.files, file{key, data}), b.bytes+int64(len(data))
}

// A table writes rows to a file for each partition.
type table[Row any] struct {
	batch *batch
	name  string
	open  []*openFile[Row] // oldest first
	rows  int64
}

type openFile[Row any] struct {
	partition
	writer *parquet.GenericWriter[Row]
	data   bytes.Buffer
}

// add keeps no reference to the row.
func (t *table[Row]) add(at partition, row Row) {
	_, err := t.fileFor(at).writer.Write([]Row{row})
	t.rows, t.batch.err = t.rows+1, cmp.Or(t.batch.err, err)
}

func (t *table[Row]) fileFor(at partition) *openFile[Row] {
	if i := slices.IndexFunc(t.open, func(f *openFile[Row]) bool { return f.partition == at }); i >= 0 {
		return t.open[i]
	}
	if len(t.open) == maxOpenFiles {
		t.closeOldest()
	}
	f := &openFile[Row]{partition: at}
	f.writer = parquet.NewGenericWriter[Row](&f.data, writerOptions()...)
	t.open = append(t.open, f)
	return f
}

var codec = &zstd.Codec{Level: zstd.SpeedBetterCompression}

func writerOptions() []parquet.WriterOption {
	return []parquet.WriterOption{
		parquet.Compression(codec),
		parquet.PageBufferSize(1 << 20), // stacks repeat, and a page is compressed alone
		// The oldest pages and encodings are the ones that every engine reads.
		parquet.DataPageVersion(1),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.RLEDictionary),
		parquet.DefaultEncodingFor(parquet.Int32, &parquet.RLEDictionary),
		parquet.DefaultEncodingFor(parquet.Int64, &parquet.RLEDictionary),
		parquet.DataPageStatistics(false),
	}
}

func (t *table[Row]) closeOldest() {
	f := t.open[0]
	t.open, t.batch.err = slices.Delete(t.open, 0, 1), cmp.Or(t.batch.err, f.writer.Close())
	t.batch.addFile(t.name, f.partition, bytes.Clone(f.data.Bytes())) // so that the writer's buffers go
}

func (t *table[Row]) closeFiles() {
	for len(t.open) > 0 {
		t.closeOldest()
	}
}

func (t *table[Row]) openBytes() (size int64) {
	for _, f := range t.open {
		size += f.writer.Size()
	}
	return size
}

func (t *table[Row]) ensureFile(at partition) {
	if t.rows == 0 {
		t.fileFor(at)
		t.closeFiles()
	}
}
