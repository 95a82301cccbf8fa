package compat_test

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
)

// maxPackageLines is the size past which a package has more than one job.
const maxPackageLines = 3500

func TestNoPackageOutsideCmdIsTooLarge(t *testing.T) {
	root, lines := os.DirFS(testenv.Root()), map[string]int{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			if base := entry.Name(); name == "cmd" || base == "testdata" || base == "node_modules" || strings.HasPrefix(base, ".") {
				return fs.SkipDir
			}
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			source, err := fs.ReadFile(root, name)
			lines[path.Dir(name)] += bytes.Count(source, []byte("\n"))
			return err
		}
		return nil
	})
	if err != nil || lines["store"] == 0 {
		t.Fatalf("the source was not found: %v", err)
	}
	for dir, n := range lines {
		if n > maxPackageLines {
			t.Errorf("%s has %d lines of source, over the limit of %d: split it by job", dir, n, maxPackageLines)
		}
	}
}
