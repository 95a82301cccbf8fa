package archive

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/profstore/profstore/internal/cputime"
)

const (
	fileSuffix = ".parquet"
	// maxFiles bounds the requests that a batch needs, all of which a failure repeats.
	maxFiles = 256
)

// A batch is the files that will be committed together. They are built in memory.
type batch struct {
	journal   *journal
	sessions  table[sessionRow]
	samples   table[sampleRow]
	markers   table[markerRow]
	counters  table[counterRow]
	crashes   table[crashRow]
	summaries table[summaryRow]
	stacks    flattener
	cpuTimes  cputime.Adder

	unpartitioned bool // each table is one file

	files []file // those that are closed
	bytes int64  // in them
	first partition
	err   error // the first; it spoils the batch
}

// anyTable is what the tables have in common, whatever their rows.
type anyTable interface {
	called() Table
	open() (files int, bytes int64)
	closeFiles()
	ensureFile(partition)
}

func newBatch(j *journal) *batch {
	b := &batch{journal: j}
	b.sessions = table[sessionRow]{batch: b, name: Sessions}
	b.samples = table[sampleRow]{batch: b, name: Samples}
	b.markers = table[markerRow]{batch: b, name: Markers}
	b.counters = table[counterRow]{batch: b, name: Counters}
	b.crashes = table[crashRow]{batch: b, name: Crashes}
	b.summaries = table[summaryRow]{batch: b, name: Summaries}
	return b
}

func (b *batch) tables() [6]anyTable {
	return [...]anyTable{&b.sessions, &b.samples, &b.markers, &b.counters, &b.crashes, &b.summaries}
}

// full reports whether the batch should take no more.
func (b *batch) full(limit int64) bool {
	files, size := len(b.files), b.bytes
	for _, t := range b.tables() {
		openFiles, openBytes := t.open()
		files, size = files+openFiles, size+openBytes
	}
	return size >= limit || files >= maxFiles || b.err != nil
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
	if progress := &b.journal.progress; len(b.files) > 0 {
		exists := map[Table]bool{Sessions: progress.TablesExist, Samples: progress.TablesExist, Markers: progress.TablesExist, Counters: progress.TablesExist,
			Crashes: progress.CrashesExist, Summaries: progress.SummariesExist}
		for _, t := range b.tables() {
			if !exists[t.called()] {
				t.ensureFile(b.first)
			}
		}
		progress.TablesExist, progress.CrashesExist, progress.SummariesExist = true, true, true
	}
	rows := Rows{b.sessions.takeRows(), b.samples.takeRows(), b.markers.takeRows(), b.counters.takeRows(), b.crashes.takeRows(), b.summaries.takeRows()}
	files, err := b.files, b.err
	b.files, b.bytes = nil, 0
	return files, rows, err
}

// addFile gives a file a name that no other content has had, even if the journal was lost.
func (b *batch) addFile(table Table, at partition, data []byte) {
	if len(b.files) == 0 {
		b.first = at
	}
	key := fmt.Sprintf("%s/%s/%s-%08d-%s%s", table, at, b.journal.store, b.journal.progress.Batches+1, strings.ToLower(rand.Text()[:12]), fileSuffix)
	b.files, b.bytes = append(b.files, file{key, data}), b.bytes+int64(len(data))
}
