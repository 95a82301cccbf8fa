package objfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// OpenRegular opens a file that somebody else has named. It refuses a device or a FIFO, which
// might never answer.
func OpenRegular(path string) (*os.File, fs.FileInfo, error) {
	irregular := &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return nil, nil, irregular
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	stat, err := f.Stat()
	if err != nil || !stat.Mode().IsRegular() {
		return nil, nil, errors.Join(irregular, f.Close())
	}
	return f, stat, nil
}

// findDebugFile looks where gdb does, and takes only a file with the same build ID.
func (f *File) findDebugFile() *image {
	if len(f.BuildID) < 4 || hasBytes(f.image.Section(".debug_info")) {
		return f.image
	}
	var paths []string
	for _, dir := range f.opts.DebugDirs {
		paths = append(paths, filepath.Join(dir, ".build-id", f.BuildID[:2], f.BuildID[2:]+".debug"))
	}
	link, _ := f.image.section(f.image.Section(".gnu_debuglink"))
	if name, _, _ := strings.Cut(string(link), "\x00"); name != "" && f.opts.Path != "" {
		dir, name := filepath.Dir(f.opts.Path), filepath.Base(name)
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, ".debug", name))
	}
	for _, path := range paths {
		file, stat, err := OpenRegular(path)
		if err != nil {
			continue
		}
		if img, err := openImage(file, stat.Size()); err == nil && img.buildID() == f.BuildID {
			f.closers = append(f.closers, file)
			return img
		}
		_ = file.Close() // it was only read
	}
	return f.image
}
