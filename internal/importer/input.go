package importer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// An input is one file to import.
type input struct {
	name    string
	modTime time.Time
	open    func() (io.ReadCloser, error)
	size    int64
	pipe    bool // it can be read only once, and may never end
	err     error
	time    time.Time // of its data, once known
}

// expand turns paths into inputs. A folder gives its files, at any depth, except hidden
// ones and those of the store itself.
func expand(paths []string, stdin io.Reader, storeDir string) (inputs []*input) {
	own, _ := os.Stat(storeDir)
	for _, path := range paths {
		if path == "-" {
			only := stdin
			stdin = strings.NewReader("") // it can be read once
			open := func() (io.ReadCloser, error) { return io.NopCloser(only), nil }
			inputs = append(inputs, &input{name: "standard input", modTime: time.Now(), open: open, pipe: true})
			continue
		}
		if stat, err := os.Stat(path); err != nil || !stat.IsDir() {
			inputs = append(inputs, fileInput(path))
			continue
		}
		found := walk(path, own)
		if len(found) == 0 {
			found = []*input{{name: path, err: errors.New("the folder holds no files")}}
		}
		inputs = append(inputs, found...)
	}
	return inputs
}

func walk(root string, storeDir fs.FileInfo) (inputs []*input) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		if err != nil {
			inputs = append(inputs, &input{name: path, err: err})
			return nil //nolint:nilerr // it is reported with the other bad files
		}
		stat, err := os.Stat(path)
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case entry.IsDir() && (hidden || os.SameFile(stat, storeDir)):
			return fs.SkipDir
		case !hidden && (err != nil || stat.Mode().IsRegular()):
			inputs = append(inputs, fileInput(path))
		}
		return nil
	})
	return inputs
}

func fileInput(path string) *input {
	in := &input{name: path, open: func() (io.ReadCloser, error) { return os.Open(path) }}
	stat, err := os.Stat(path)
	if in.err = err; err == nil {
		in.modTime, in.size, in.pipe = stat.ModTime(), stat.Size(), !stat.Mode().IsRegular()
	}
	return in
}
