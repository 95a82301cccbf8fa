package view

import (
	"bytes"
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

// maxInMemory is the size past which a file's bytes go to a temporary file.
const maxInMemory = 1 << 20

// A content is the bytes of a built file. It is written once, and then shared by its readers.
type content struct {
	metadata
	memory  []byte
	spill   *os.File
	named   bool // the system would not remove spill while it is open
	holders atomic.Int32
	expiry  *time.Timer // of its place in the cache
}

func newContent(m metadata) *content { return (&content{metadata: m}).hold() }

func (c *content) Write(p []byte) (n int, err error) {
	if c.size += int64(len(p)); c.size <= maxInMemory {
		c.memory = append(c.memory, p...)
		return len(p), nil
	}
	if c.spill == nil {
		if c.spill, err = os.CreateTemp("", "profstore-view-"); err != nil {
			// The cause is left unwrapped, or a missing folder would pass for a missing file of the view.
			return 0, fmt.Errorf("a file of this size needs a temporary one: %s", err.Error())
		}
		c.named = os.Remove(c.spill.Name()) != nil
		if _, err := c.spill.Write(c.memory); err != nil {
			return 0, err
		}
		c.memory = nil
	}
	return c.spill.Write(p)
}

func (c *content) ReadAt(p []byte, offset int64) (int, error) {
	if c.spill != nil {
		return c.spill.ReadAt(p, offset)
	}
	return bytes.NewReader(c.memory).ReadAt(p, offset)
}

func (c *content) hold() *content {
	c.holders.Add(1)
	return c
}

func (c *content) release() {
	if c.holders.Add(-1) == 0 && c.spill != nil {
		if _ = c.spill.Close(); c.named {
			_ = os.Remove(c.spill.Name())
		}
	}
}
