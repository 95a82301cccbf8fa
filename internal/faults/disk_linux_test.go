package faults

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

const diskPage = 4096

// A disk works out what a power cut could leave of a real folder. It keeps each file and
// folder as it was last synced, and as it has been seen since. After a cut, every page, size
// and name is from any one of those versions, by itself.
type disk struct {
	root  *node
	nodes map[uint64]*node // by inode
}

type node struct {
	file     *os.File // held open, so that its inode is not used again
	isDir    bool
	contents [][]byte           // of a file
	listings []map[string]*node // of a folder
}

// An image maps paths to contents, which are nil for a folder.
type image map[string][]byte

// newDisk starts from an empty folder.
func newDisk(dir string) (d *disk, err error) {
	d = &disk{nodes: map[uint64]*node{}}
	d.root, err = d.nodeAt(dir)
	return d, err
}

func (d *disk) close() {
	for _, n := range d.nodes {
		_ = n.file.Close()
	}
}

func inode(stat fs.FileInfo) uint64 { return stat.Sys().(*syscall.Stat_t).Ino }

func (d *disk) nodeAt(path string) (*node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	stat, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if n := d.nodes[inode(stat)]; n != nil {
		return n, f.Close()
	}
	n := &node{file: f, isDir: stat.IsDir(), contents: [][]byte{{}}, listings: []map[string]*node{{}}}
	d.nodes[inode(stat)] = n
	return n, nil
}

func (n *node) content() ([]byte, error) { return io.ReadAll(io.NewSectionReader(n.file, 0, 1<<30)) }

func (d *disk) listing(dir string) (map[string]*node, error) {
	entries, err := os.ReadDir(dir)
	names := map[string]*node{}
	for _, entry := range entries {
		if n, nodeErr := d.nodeAt(filepath.Join(dir, entry.Name())); nodeErr == nil {
			names[entry.Name()] = n
		} else if !errors.Is(nodeErr, fs.ErrNotExist) {
			return nil, nodeErr
		}
	}
	return names, err
}

// sync makes a folder's names, or a file's size and its first bytes, the same in all versions.
func (d *disk) sync(f *os.File, length int64) error {
	n, err := d.nodeAt(f.Name())
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it is evicted
	} else if err != nil {
		return err
	}
	if n.isDir {
		names, err := d.listing(f.Name())
		n.listings = []map[string]*node{names}
		return err
	}
	now, err := n.content()
	length = min(length, int64(len(now)))
	for i, old := range n.contents {
		n.contents[i] = make([]byte, len(now))
		copy(n.contents[i], old)
		copy(n.contents[i], now[:length])
	}
	n.contents = slices.CompactFunc(n.contents, bytes.Equal)
	return err
}

// cut returns one of the states that a power cut would leave now.
func (d *disk) cut(r *rand.Rand) (image, error) {
	img := image{}
	return img, d.cutFolder(r, d.root, ".", img)
}

func (d *disk) cutFolder(r *rand.Rand, dir *node, path string, img image) error {
	now, err := d.listing(dir.file.Name())
	if err != nil {
		return err
	}
	if !maps.Equal(now, dir.listings[len(dir.listings)-1]) {
		dir.listings = append(dir.listings, now)
	}
	names := map[string]*node{}
	for _, listing := range dir.listings {
		maps.Copy(names, listing)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		switch n, path := pick(r, dir.listings)[name], filepath.Join(path, name); {
		case n == nil:
		case n.isDir:
			img[path], err = nil, errors.Join(err, d.cutFolder(r, n, path, img))
		default:
			content, cutErr := n.cut(r)
			img[path], err = content, errors.Join(err, cutErr)
		}
	}
	return err
}

func (n *node) cut(r *rand.Rand) ([]byte, error) {
	now, err := n.content()
	if !bytes.Equal(now, n.contents[len(n.contents)-1]) {
		n.contents = append(n.contents, now)
	}
	content := make([]byte, len(pick(r, n.contents)))
	for at := 0; at < len(content); at += diskPage {
		if version := pick(r, n.contents); at < len(version) {
			copy(content[at:], version[at:min(at+diskPage, len(version))])
		}
	}
	return content, err
}

// pick favours the two ends: what was synced, and what there is now.
func pick[T any](r *rand.Rand, versions []T) T {
	return versions[[]int{0, r.IntN(len(versions)), len(versions) - 1}[r.IntN(3)]]
}

func (img image) writeTo(dir string) error {
	err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700))
	for _, path := range slices.Sorted(maps.Keys(img)) {
		if img[path] == nil {
			err = errors.Join(err, os.Mkdir(filepath.Join(dir, path), 0o700))
		} else {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, path), img[path], 0o600))
		}
	}
	return err
}
