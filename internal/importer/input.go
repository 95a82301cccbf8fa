package importer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/native/symbolize"
)

// An input is one file to import.
type input struct {
	formats.Source
	open    func() (io.ReadCloser, error)
	size    int64
	pipe    bool // it can be read only once
	endless bool // it may never end
	err     error
	order   time.Time // the time of its data, once known
	kept    []byte    // its text, if that was read for the time

	symbols  *symbolize.Options // nil if no binary may be read
	written  time.Time          // of a regular file
	perfData atomic.Bool        // it is being read as that
}

// expand turns paths into inputs. A folder gives its files, at any depth, except hidden
// ones and those of the store itself.
func expand(paths []string, stdin io.Reader, storeDir string) (inputs []*input) {
	own, _ := os.Stat(storeDir)
	for _, path := range paths {
		if path == "-" {
			inputs = append(inputs, readerInput("standard input", stdin))
			stdin = strings.NewReader("") // it can be read once
			continue
		}
		if stat, err := os.Stat(path); err != nil || !stat.IsDir() {
			inputs = append(inputs, fileInput(path))
			continue
		}
		found := walk(path, own)
		if len(found) == 0 {
			found = []*input{badInput(path, errors.New("the folder holds no files"))}
		}
		inputs = append(inputs, found...)
	}
	return inputs
}

func walk(root string, storeDir fs.FileInfo) (inputs []*input) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		if err != nil {
			inputs = append(inputs, badInput(path, err))
			return nil // it is reported with the other bad files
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
	in := &input{Source: formats.Source{Name: path}, open: func() (io.ReadCloser, error) { return os.Open(path) }}
	stat, err := os.Stat(path)
	if in.err = err; err == nil {
		in.Time, in.size, in.pipe = stat.ModTime(), stat.Size(), !stat.Mode().IsRegular()
		if in.endless = in.pipe; !in.pipe {
			in.written = stat.ModTime()
		}
	}
	return in
}

func readerInput(name string, r io.Reader) *input {
	open := func() (io.ReadCloser, error) { return io.NopCloser(r), nil }
	return &input{Source: formats.Source{Name: name, Time: time.Now()}, open: open, pipe: true, endless: !canSeek(r)}
}

func canSeek(r io.Reader) bool {
	seeker, ok := r.(io.Seeker)
	if ok {
		_, err := seeker.Seek(0, io.SeekCurrent) // a pipe is an os.File too
		ok = err == nil
	}
	return ok
}

func badInput(name string, err error) *input {
	return &input{Source: formats.Source{Name: name}, err: err}
}
