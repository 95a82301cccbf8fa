package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
)

// maxFileBytes is the most that is read from one file, before or after gunzip.
const maxFileBytes = 256 << 20

// maxGzipLayers allows for a .pb.gz that was gzipped again on its way.
const maxGzipLayers = 3

var errEmpty = errors.New("the file is empty; a Go program that is killed leaves its CPU profile like that")

// An input is one file to import.
type input struct {
	name    string
	modTime time.Time
	open    func() (io.ReadCloser, error)
	once    bool   // it is a pipe, so what is read from it has to be kept
	data    []byte // of a pipe
	err     error
	time    time.Time // of its data, once known
}

// expand turns paths into inputs. A folder gives its files, at any depth, except hidden
// ones and those of the store itself.
func expand(paths []string, stdin io.Reader, storeDir string) (inputs []*input) {
	own, _ := os.Stat(storeDir)
	for _, path := range paths {
		if path == "-" {
			open := func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil }
			inputs = append(inputs, &input{name: "standard input", modTime: time.Now(), open: open, once: true})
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
			return nil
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
	switch {
	case err != nil:
		in.err = err
	case stat.Size() > maxFileBytes:
		in.err = tooLarge("")
	default:
		in.modTime, in.once = stat.ModTime(), !stat.Mode().IsRegular()
	}
	return in
}

func tooLarge(when string) error {
	return fmt.Errorf("the file is larger than the limit of %s%s", humanize.IBytes(maxFileBytes), when)
}

// read returns the input's contents, gunzipped.
func (in *input) read() ([]byte, error) {
	if in.data != nil || in.err != nil {
		return in.data, in.err
	}
	data, err := in.load()
	if in.err = err; in.once {
		in.data = data
	}
	return data, err
}

func (in *input) load() ([]byte, error) {
	r, err := in.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := readWithinLimit(r, "")
	for layer := 0; err == nil && bytes.HasPrefix(data, []byte{0x1f, 0x8b}); layer++ {
		if layer == maxGzipLayers {
			return nil, fmt.Errorf("the file is gzipped more than %d times over", maxGzipLayers)
		}
		data, err = gunzip(data)
	}
	if err == nil && len(data) == 0 {
		err = errEmpty
	}
	return data, err
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = readWithinLimit(r, " once it is gunzipped")
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return nil, errors.New("the file is truncated: its gzip data ends early")
	}
	return data, err
}

func readWithinLimit(r io.Reader, when string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, tooLarge(when)
	}
	return data, err
}
