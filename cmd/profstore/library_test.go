package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
)

// The command's own libraries, such as AWS's SDK, must not end up in a user's program.
func TestTheLibraryLinksOnlyTheModulesThatItsManualNames(t *testing.T) {
	t.Parallel()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}",
		"./store/...", "./chunkmgr/...", "./index/...", "./markers/...", "./mmapring/...")
	list.Dir, list.Stderr = testenv.Root(), t.Output()
	out, err := list.Output()
	check(t, err)
	linked := slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))

	manual, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "library.md"))
	check(t, err)
	var named []string
	for _, quoted := range regexp.MustCompile("`(.+?)`").FindAllSubmatch(regexp.MustCompile(`link only .*`).Find(manual), -1) {
		named = append(named, string(quoted[1]))
	}
	if slices.Sort(named); !slices.Equal(linked, named) {
		t.Errorf("the library links %v, and its manual names %v", linked, named)
	}
}
