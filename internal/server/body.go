package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
)

// A body over this size may not use the last quarter of a bodyPool's memory. So large ones never
// crowd out the usual ones, even if there is no room on disk.
const usualBodyBytes = 1 << 20

// A bodyPool holds the bodies of requests from their first byte until they are answered. Those
// that do not fit in its memory go to temporary files, so stalled clients cost others nothing.
type bodyPool struct {
	maxMemory, maxDisk int64
	memory, disk       atomic.Int64
}

// take adds n to used, unless that would pass the limit.
func take(used *atomic.Int64, n, limit int64) bool {
	if used.Add(n) > limit {
		used.Add(-n)
		return false
	}
	return true
}

// A body is written once, then read, and then released.
type body struct {
	pool *bodyPool
	data []byte
	file *os.File // has all of it, if it is not nil
	size int64    // as charged to the pool
}

func (b *body) Write(p []byte) (int, error) {
	n, limit := int64(len(p)), b.pool.maxMemory
	if b.size+n > usualBodyBytes {
		limit -= limit / 4
	}
	if b.file == nil && take(&b.pool.memory, n, limit) {
		b.data, b.size = append(b.data, p...), b.size+n
		return len(p), nil
	}
	if err := b.writeToDisk(p); err != nil {
		return 0, fmt.Errorf("%w (no room for the body: %v)", errBusy, err) //nolint:errorlint // a timeout here is not the client's
	}
	return len(p), nil
}

func (b *body) writeToDisk(p []byte) (err error) {
	if b.file == nil {
		p = append(b.data, p...)
		b.release()
		if b.file, err = os.CreateTemp("", "profstore-body-"); err != nil {
			return err
		}
		_ = os.Remove(b.file.Name()) // so that kill -9 leaves nothing; Windows refuses, and release tries again
	}
	if !take(&b.pool.disk, int64(len(p)), b.pool.maxDisk) {
		return errors.New("too many others are under way")
	}
	b.size += int64(len(p))
	_, err = b.file.Write(p)
	return err
}

func (b *body) reader() io.Reader {
	if b.file != nil {
		return io.NewSectionReader(b.file, 0, b.size)
	}
	return bytes.NewReader(b.data)
}

func (b *body) release() {
	if b.file == nil {
		b.pool.memory.Add(-b.size)
	} else {
		b.pool.disk.Add(-b.size)
		_, _ = b.file.Close(), os.Remove(b.file.Name()) // nothing in it is needed
	}
	*b = body{pool: b.pool}
}
