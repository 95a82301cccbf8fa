package summary

import "sync"

const maxCachedBytes = 32 << 20

// A sectionCache has the sections of a Set that were wanted more than once. A question that takes
// the names one by one would otherwise unpack the files that they share for each of them.
type sectionCache struct {
	mu    sync.Mutex
	blobs map[sectionOf][][]byte // nil for a section that has been read once
	bytes int
}

func (c *sectionCache) read(key sectionOf) ([][]byte, error) {
	c.mu.Lock()
	blobs, again := c.blobs[key]
	c.mu.Unlock()
	if blobs != nil {
		return blobs, nil
	}
	blobs, err := key.file.readSection(key.section)
	size := 0
	for _, b := range blobs {
		size += len(b)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.blobs[key] != nil:
	case !again:
		c.blobs[key] = nil
	case c.bytes+size <= maxCachedBytes:
		c.blobs[key], c.bytes = blobs, c.bytes+size
	}
	return blobs, err
}
