package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"
)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// contents returns the program and the manual, inside a folder.
func contents(folder, program string) ([]file, error) {
	data, err := os.ReadFile(program)
	files := []file{{path.Join(folder, filepath.Base(program)), 0o755, data}}
	for _, root := range []string{"README.md", "docs"} {
		err = errors.Join(err, fs.WalkDir(os.DirFS("."), root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(name)
			files = append(files, file{path.Join(folder, name), 0o644, data})
			return err
		}))
	}
	return files, err
}

// committed returns the time of the commit. Every file gets it, so that one commit always gives
// the same archive.
func committed(info *buildinfo.BuildInfo) (t time.Time) {
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			t, _ = time.Parse(time.RFC3339, setting.Value) // the go command wrote it
		}
	}
	return t
}

func packTar(files []file, modified time.Time) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), zipped.Close())
	return archive.Bytes(), err
}

func packZip(files []file, modified time.Time) ([]byte, error) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range files {
		entry, err := w.CreateHeader(&zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: modified})
		if err == nil {
			_, err = entry.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
