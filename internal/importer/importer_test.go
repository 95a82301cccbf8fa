package importer_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

const sizeLimit = 256 << 20

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// goProfile returns a real profile, gzipped and not.
func goProfile(t *testing.T, kind string) (gzipped, plain []byte) {
	gzipped, err := os.ReadFile(filepath.Join(testenv.Root(), "cmd", "profstore", "testdata", "profiles", kind+".pb.gz"))
	check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(gzipped))
	check(t, err)
	plain, err = io.ReadAll(r)
	check(t, err)
	return gzipped, plain
}

func gzipOf(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	check(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func fileOf(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "input")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

// wantRefused checks that an import names the file and the cause, and stores nothing.
func wantRefused(t *testing.T, path, cause string) {
	t.Helper()
	dir := path + ".store"
	result, err := importer.Run(t.Context(), importer.Options{StoreDir: dir, Paths: []string{path}})
	check(t, err)
	if _, err := os.Stat(dir); err == nil || len(result.Failed) != 1 {
		t.Fatalf("it was not refused: %+v", result)
	}
	if said, named := strings.CutPrefix(result.Failed[0].Error(), path+": "); !named || !strings.Contains(said, cause) {
		t.Fatalf("got %q, want the file and %q", said, cause)
	}
}

func TestTruncatedFileIsRefusedWhereverItWasCut(t *testing.T) {
	for _, kind := range []string{"cpu", "heap", "mutex"} {
		gzipped, plain := goProfile(t, kind)
		for form, data := range map[string][]byte{"gzipped": gzipped, "plain": plain} {
			wantRefused(t, fileOf(t, data[:len(data)/2]), "truncated")
			step := 7
			if testing.Short() {
				step = 101
			}
			for length := len(data) - 1; length >= 32; length -= step {
				if _, err := importer.Read(bytes.NewReader(data[:length]), formats.Source{}, ""); err == nil || !strings.Contains(err.Error(), "truncated") {
					t.Errorf("%d bytes of the %s %s profile: got %v", length, form, kind, err)
				}
			}
		}
	}
}

func TestForeignFileIsRefused(t *testing.T) {
	flipped, _ := goProfile(t, "cpu")
	flipped[len(flipped)-6] ^= 1
	for name, c := range map[string]struct{ data, cause string }{
		"empty":          {"", "empty"},
		"gzipped empty":  {string(gzipOf(t, nil)), "empty"},
		"one newline":    {"\n", "not a"},
		"whitespace":     {" \t\r\n\n  \n", "not a"},
		"text":           {"Remember the milk.\nAnd the eggs.\n", "not a"},
		"gzipped text":   {string(gzipOf(t, []byte("\nRemember the milk.\n"))), "not a"},
		"comment":        {"# nothing yet\n", "not a"},
		"JSON":           {`{"name": "package", "version": 1}`, "not a"},
		"deep JSON":      {strings.Repeat("[", 100_000), "exceeded max depth"},
		"HTTP error":     {"404 page not found\n", "not a"},
		"HTML":           {"<html><body>/debug/pprof/</body></html>", "not a"},
		"PNG":            {"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00", "not a"},
		"zeros":          {string(make([]byte, 4096)), "not a"},
		"wrong checksum": {string(flipped), "checksum"},
	} {
		t.Run(name, func(t *testing.T) { wantRefused(t, fileOf(t, []byte(c.data)), c.cause) })
	}
}

func TestFilePastTheSizeLimitIsRefused(t *testing.T) {
	path := fileOf(t, nil)
	check(t, os.Truncate(path, sizeLimit+1))
	wantRefused(t, path, "limit of 256 MiB")
	if testing.Short() {
		return
	}
	megabyte := gzipOf(t, make([]byte, 1<<20))
	wantRefused(t, fileOf(t, bytes.Repeat(megabyte, 10_000)), "limit of 256 MiB once it is gunzipped")
}

func totalIn(t *testing.T, dir string) int64 {
	t.Helper()
	st, err := store.Open(dir, &store.Options{ReadOnly: true})
	check(t, err)
	defer st.Close()
	tree, err := st.CallTree(t.Context(), store.Query{})
	check(t, err)
	return tree.Total
}

func TestGoodFilesAreStoredHoweverTheyAreZipped(t *testing.T) {
	gzipped, plain := goProfile(t, "cpu")
	cut, dir := fileOf(t, gzipped[:1000]), t.TempDir()
	var progress []string
	result, err := importer.Run(t.Context(), importer.Options{
		StoreDir: dir, Paths: []string{fileOf(t, plain), cut, "-", fileOf(t, gzipOf(t, gzipped))}, Stdin: bytes.NewReader(gzipped),
		Progress: func(done, total int) { progress = append(progress, fmt.Sprint(done, "/", total)) },
	})
	if check(t, err); result.Stored != 3 || len(result.Failed) != 1 || result.Failed[0].File != cut {
		t.Errorf("got %+v", result)
	}
	if got := strings.Join(progress, " "); got != "1/4 2/4 3/4 4/4" {
		t.Errorf("the progress was %s", got)
	}
	if got := totalIn(t, dir); got != 3*950_000_000 {
		t.Errorf("the total is %d", got)
	}
}

func TestImportTooLargeForTheBudgetStopsAndKeepsWhatItStored(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads 1500 files")
	}
	gzipped, _ := goProfile(t, "cpu")
	opts := importer.Options{StoreDir: t.TempDir()}
	st, err := store.Open(opts.StoreDir, &store.Options{MaxBytes: 256 << 10})
	check(t, err)
	check(t, st.Close())
	for path := fileOf(t, gzipped); len(opts.Paths) < 1500; {
		opts.Paths = append(opts.Paths, path)
	}
	result, err := importer.Run(t.Context(), opts)
	if !errors.Is(err, store.ErrFull) || totalIn(t, opts.StoreDir) != int64(result.Stored)*950_000_000 {
		t.Errorf("got %+v, %v", result, err)
	}
}
