package importer_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/store"
)

// The files are recordings of programs that spin and then sleep. The totals are those that each tool
// printed, or else the sums of its own numbers.
func TestRealRecordingsAddUpToOneCPUTime(t *testing.T) {
	dir, want := t.TempDir(), int64(0)
	for file, c := range map[string]struct {
		total, cpu int64
		warning    string
	}{
		"py-spy-0.4.2.folded.gz":     {86, 0, ""},
		"py-spy-0.4.2.json.gz":       {106 * 10e6, 106 * 10e6, ""},
		"rbspy-0.45-on-cpu.json.gz":  {868_234_356, 868_234_356, ""},
		"rbspy-0.45-waiting.json.gz": {1_141_537_591, 0, "--kind wall"},
		"rbspy-0.45.pb.gz":           {1_161_507_176, 0, ""},
		"austin-3.7-cpu.txt.gz":      {535_415, 535_415_000, ""},
		"austin-3.7-wall.txt.gz":     {876_410, 0, ""},
		"perf-6.1-deltatime.txt.gz":  {494_000_000, 494_000_000, ""},
		"memray-1.19.csv.gz":         {8_404_202, 0, ""},
	} {
		opts := importer.Options{StoreDir: t.TempDir(), Paths: []string{filepath.Join("testdata", file)}}
		result, err := importer.Run(t.Context(), opts)
		check(t, err)
		warned := len(result.Warnings) == 1 && strings.Contains(result.Warnings[0].Text, c.warning)
		if got := totalIn(t, opts.StoreDir); got != c.total || warned != (c.warning != "") {
			t.Errorf("%s has the total %d, and gave %+v", file, got, result)
		}
		if opts.StoreDir, want = dir, want+c.cpu; warned {
			opts.Kind = store.Wall
		}
		_, err = importer.Run(t.Context(), opts)
		check(t, err)
	}
	st, err := store.Open(dir, &store.Options{ReadOnly: true})
	check(t, err)
	defer st.Close()
	if tree, err := st.CallTree(t.Context(), store.Query{Type: "cpu"}); err != nil || tree.Total != want {
		t.Errorf("got %+v and %v, want %d", tree, err, want)
	}
}
