package firefox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
)

var (
	base      = formattest.Start
	describe  = formattest.Describe
	sameLines = formattest.SameLines
)

// fixture returns a file of testdata, with pairs of texts replaced.
func fixture(tb testing.TB, name string, replacements ...string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	text := string(data)
	for pair := range slices.Chunk(replacements, 2) {
		if !strings.Contains(text, pair[0]) {
			tb.Fatalf("%s has no %s", name, pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return []byte(text)
}

func parse(data []byte) (*Recording, error) {
	c, err := Parse(data, formats.Source{Time: base})
	return &Recording{Name: c.Program, Timeline: c.Timeline}, err
}

func mustParse(tb testing.TB, data []byte) *Recording {
	tb.Helper()
	r, err := parse(data)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}
