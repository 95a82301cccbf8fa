package index

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	bolt "go.etcd.io/bbolt"
)

// Some damage makes bbolt allocate without end, which no recover can stop. These checks
// find it first.

var errPages = errors.New("its pages do not form a tree")

func checkPages(tx *bolt.Tx, file io.ReaderAt) error {
	pageSize := tx.DB().Info().PageSize
	if err := checkTree(file, pageSize, uint64(tx.Cursor().Bucket().Root())); err != nil {
		return err
	}
	if bucket := tx.Bucket(chunksBucket); bucket != nil {
		if err := checkTree(file, pageSize, uint64(bucket.Root())); err != nil {
			return err
		}
	}
	if tx.DB().IsReadOnly() {
		return nil
	}
	return checkLengths(tx)
}

// checkTree makes sure that a descent from root ends. bbolt shows no page's children,
// so it reads them from the file.
func checkTree(file io.ReaderAt, pageSize int, root uint64) error {
	const flagsAt, countAt, headerSize, elementSize, childAt, branchFlag = 8, 10, 16, 16, 8, 1
	if root == 0 { // a small bucket lies inside its parent's page
		return nil
	}
	seen, page := map[uint64]bool{}, make([]byte, pageSize)
	for queue := []uint64{root}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if _, err := file.ReadAt(page, int64(id)*int64(pageSize)); err != nil || seen[id] || binary.NativeEndian.Uint64(page) != id {
			return errPages
		}
		seen[id] = true
		if binary.NativeEndian.Uint16(page[flagsAt:]) != branchFlag {
			continue
		}
		count := int(binary.NativeEndian.Uint16(page[countAt:]))
		if count == 0 || headerSize+count*elementSize > pageSize {
			return errPages
		}
		for i := range count {
			queue = append(queue, binary.NativeEndian.Uint64(page[headerSize+i*elementSize+childAt:]))
		}
	}
	return nil
}

// checkLengths makes sure that no page runs past the file, since a commit frees each
// page that it replaces, with all that follow on from it.
func checkLengths(tx *bolt.Tx) error {
	pages := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 2; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type != "free" {
			if id += page.OverflowCount; id >= pages {
				return errPages
			}
		}
	}
	return nil
}

// freelistsFit reports whether no list of free pages claims more than a file can hold. bbolt
// allocates for one as it opens the file, before any other check can run.
func freelistsFit(file io.ReaderAt) bool {
	const pageSizeAt, freelistAt, countAt, longCount, longCountAt, mostPages = 24, 48, 10, 0xFFFF, 16, 1 << 24
	order, meta, page := binary.NativeEndian, make([]byte, freelistAt+8), make([]byte, longCountAt+8)
	for _, offset := range []int64{0, int64(os.Getpagesize())} {
		if _, err := file.ReadAt(meta, offset); err != nil {
			continue
		}
		_, err := file.ReadAt(page, int64(order.Uint64(meta[freelistAt:]))*int64(order.Uint32(meta[pageSizeAt:])))
		if err == nil && order.Uint16(page[countAt:]) == longCount && order.Uint64(page[longCountAt:]) > mostPages {
			return false
		}
	}
	return true
}
