package archive

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/profstore/profstore/store"
)

// testdata/v1 has a store, and an archive of it whose archiver was killed with a batch still in the
// journal. The store has gone on since. The first release wrote both, and users have archives like
// it, so neither is ever made again: if a test here fails, the code is wrong.
func copyOfV1(t *testing.T) (*host, folder) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	return hostAt(t, dir+"/store", &store.Options{ReadOnly: true}), folder(dir + "/archive")
}

func TestVersion1IsShippedOnFromWhereItStopped(t *testing.T) {
	t.Parallel()
	h, old := copyOfV1(t)
	equal(t, "rows", h.ship(old).Rows, Rows{Sessions: 2, Samples: 5, Markers: 3, Counters: 2})
	equal(t, "log", h.logged(), "")
	equal(t, "files from one more run", h.ship(old).Files, 0)
	equal(t, "sessions", statuses(t, old), "1.1=live 1.2=closed 2.1=closed 3.1=closed 4.1=closed")

	// Old files and new ones together say what new ones alone do.
	afresh := newMemory()
	h.ship(afresh)
	equal(t, "samples", textOf[sampleRow](t, old, "samples"), textOf[sampleRow](t, afresh, "samples"))
	equal(t, "markers", textOf[markerRow](t, old, "markers"), textOf[markerRow](t, afresh, "markers"))
	equal(t, "counters", textOf[counterRow](t, old, "counters"), textOf[counterRow](t, afresh, "counters"))
	equal(t, "the start in the journal meets its end", slices.ContainsFunc(rowsOf[markerRow](t, old, "markers"), func(r markerRow) bool {
		return r.Phase == "end" && r.Duration != nil && *r.Duration == int64(time.Minute)
	}), true)
}

func TestVersion1HasNoColumnThatHasChanged(t *testing.T) {
	t.Parallel()
	h, old := copyOfV1(t)
	afresh := newMemory()
	h.ship(afresh)
	for _, table := range []string{"sessions", "samples", "markers", "counters"} {
		now := columnsOf(t, afresh, table)
		for name, was := range columnsOf(t, old, table) {
			equal(t, table+"."+name, now[name], was)
		}
	}
}

func TestVersion1HasNoFieldThatAJournalDrops(t *testing.T) {
	t.Parallel()
	h, old := copyOfV1(t)
	stats, err := h.Stats(t.Context())
	check(t, err)
	j, err := readJournal(t.Context(), old, stats.ID)
	check(t, err)
	now, err := json.Marshal(j.progress)
	check(t, err)
	entries, err := zip.OpenReader(old.path(j.key()))
	check(t, err)
	defer entries.Close()
	was, err := fs.ReadFile(entries, "progress.json")
	check(t, err)
	equal(t, "progress", string(now), string(was))
}

// textOf returns the rows of a table, sorted.
func textOf[Row any](t *testing.T, to Destination, table string) string {
	var lines []string
	for _, row := range rowsOf[Row](t, to, table) {
		line, err := json.Marshal(row)
		check(t, err)
		lines = append(lines, string(line))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// columnsOf returns the type of each column of a table's first file.
func columnsOf(t *testing.T, to Destination, table string) map[string]string {
	data, err := fs.ReadFile(filesOf(to), keysOf(t, to, table)[0])
	check(t, err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	columns := map[string]string{}
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		columns[strings.Join(path, ".")] = fmt.Sprint(leaf.Node.Type(), leaf.MaxDefinitionLevel, leaf.MaxRepetitionLevel)
	}
	return columns
}
