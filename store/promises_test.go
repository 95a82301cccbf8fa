package store_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

func TestDocsNameOnlyTestsThatExist(t *testing.T) {
	t.Parallel()
	defined, cited := map[string]bool{}, map[string]string{}
	definition, citation := regexp.MustCompile(`(?m)^func (Test\w+)`), regexp.MustCompile("`(Test[A-Z]\\w+)`")
	check(t, filepath.WalkDir(testenv.Root(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") && !strings.HasSuffix(path, ".md") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, match := range definition.FindAllSubmatch(text, -1) {
			defined[string(match[1])] = true
		}
		for _, match := range citation.FindAllSubmatch(text, -1) {
			cited[string(match[1])] = path
		}
		return err
	}))
	for name, path := range cited {
		if !defined[name] {
			t.Errorf("%s names %s", path, name)
		}
	}
	if len(cited) == 0 {
		t.Error("no test is named")
	}
}

func TestRecordsAreSyncedWithoutBeingAsked(t *testing.T) {
	t.Parallel()
	st := open(t, t.TempDir(), &store.Options{SyncInterval: 10 * time.Millisecond})
	block := fill(t, start(t, st, named("api")), 1<<10)
	chunks, err := chunkmgr.Open(st.Dir(), &chunkmgr.Options{ReadOnly: true})
	check(t, err)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		l, err := chunks.List()
		if check(t, err); l.Chunks[0].Synced.End > block.Offset() {
			return
		}
	}
	t.Error("the block was never synced")
}

func TestResultsShareNoMemoryWithTheStore(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	block, err := start(t, st, named("api")).Append([]byte("kept"))
	check(t, err)
	changed, err := st.ReadAt(block)
	check(t, err)
	clear(changed)
	blocks := collect(t, st.RawBlocks(t.Context(), store.Query{}))
	check(t, st.Close())
	check(t, os.Truncate(filepath.Join(st.Dir(), "chunks", "0000000001.chunk"), 0))
	if string(blocks[0].Data) != "kept" {
		t.Errorf("got %q", blocks[0].Data)
	}
}
