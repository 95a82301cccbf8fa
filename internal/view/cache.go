package view

import (
	"bufio"
	"cmp"
	"io"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/profstore/profstore/store"
)

const (
	maxBuilding = 2                // files that are made at once
	maxKept     = 16               // files whose bytes are kept after they are closed
	keptFor     = 10 * time.Second // long enough for the open that follows a stat
	maxSizes    = 1 << 17          // files whose size is remembered
)

type fileKey struct {
	session store.SessionID
	name    string
}

// A version differs whenever a session's files might.
type version struct {
	last              store.BlockIndex
	records           uint64 // falls with eviction and damage
	status            store.Status
	pinned, truncated bool
}

func versionOf(s *store.SessionInfo) version {
	return version{s.Last, s.Profiles + s.Samples + s.Markers + s.Counters + s.RawBlocks, s.Status, s.Pinned, s.Truncated}
}

// metadata describes a file as it was built.
type metadata struct {
	key           fileKey
	version       version
	size          int64
	modTime, made time.Time
}

func (m metadata) info(name string) info {
	return info{name: path.Base(name), size: m.size, mode: 0o644, modTime: m.modTime}
}

// isCurrent reports whether the file need not be built again. That of a live session stays current
// for a moment, or else a stat and the open after it would seldom agree.
func (m metadata) isCurrent(s *store.SessionInfo) bool {
	return m.version == versionOf(s) || m.version.status == store.Live && s.Status == store.Live && time.Since(m.made) < maxAge
}

// A cache remembers the sizes of many files, and the bytes of the last few.
type cache struct {
	building chan struct{}

	mu    sync.Mutex // guards the rest
	sizes map[fileKey]metadata
	kept  []*content // the newest last
}

func newCache() *cache {
	return &cache{building: make(chan struct{}, maxBuilding), sizes: map[fileKey]metadata{}}
}

type writeFunc func(io.Writer, node) error

func keyOf(n node) fileKey { return fileKey{n.session.ID, n.file.name} }

func (c *cache) stat(n node, write writeFunc) (metadata, error) {
	c.mu.Lock()
	known, found := c.sizes[keyOf(n)]
	c.mu.Unlock()
	if found && known.isCurrent(n.session) {
		return known, nil
	}
	made, err := c.open(n, write)
	if err != nil {
		return metadata{}, err
	}
	defer made.release()
	return made.metadata, nil
}

// open returns a file's content, which the caller must release.
func (c *cache) open(n node, write writeFunc) (*content, error) {
	if kept := c.find(n); kept != nil {
		return kept, nil
	}
	if !n.file.cheap {
		c.building <- struct{}{}
		defer func() { <-c.building }()
		if kept := c.find(n); kept != nil { // it was made during the wait
			return kept, nil
		}
	}
	made := newContent(metadata{key: keyOf(n), version: versionOf(n.session), modTime: n.session.End})
	buffer := bufio.NewWriter(made)
	if err := cmp.Or(write(buffer, n), buffer.Flush()); err != nil {
		made.release()
		return nil, err
	}
	made.made = time.Now()
	c.keep(made)
	return made, nil
}

func (c *cache) find(n node) *content {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kept := range slices.Backward(c.kept) {
		if kept.key == keyOf(n) && kept.isCurrent(n.session) {
			return kept.hold()
		}
	}
	return nil
}

func (c *cache) keep(made *content) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.sizes) >= maxSizes {
		clear(c.sizes)
	}
	c.drop(func(kept *content) bool { return kept.key == made.key })
	if len(c.kept) == maxKept {
		oldest := c.kept[0]
		c.drop(func(kept *content) bool { return kept == oldest })
	}
	c.sizes[made.key], c.kept = made.metadata, append(c.kept, made.hold())
	made.expiry = time.AfterFunc(keptFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(func(kept *content) bool { return kept == made })
	})
}

// drop gives up the first kept file that matches.
func (c *cache) drop(matches func(*content) bool) {
	if i := slices.IndexFunc(c.kept, matches); i >= 0 {
		c.kept[i].expiry.Stop()
		c.kept[i].release()
		c.kept = slices.Delete(c.kept, i, i+1)
	}
}
