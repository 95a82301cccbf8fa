package chunkmgr

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/profstore/profstore/internal/meta"
)

// Sizes in bytes.
const (
	// DefaultMaxBytes is the budget of a new store.
	DefaultMaxBytes = 1 << 30
	// MinMaxBytes is the smallest budget.
	MinMaxBytes = 256 << 10
	// MaxWrite is the most that one call may write.
	MaxWrite = 512 << 20
)

// Limits say how much a store keeps. They are stored with it.
type Limits struct {
	// MaxBytes is the budget for everything that the store puts on disk.
	MaxBytes int64
	// MaxAge is how long a chunk stays after its last write. Zero means no limit.
	MaxAge time.Duration
}

func limitsOf(s *meta.State) Limits { return Limits{MaxBytes: s.MaxBytes, MaxAge: s.MaxAge} }

// Check returns why SetLimits would refuse l, or nil.
func (l Limits) Check() error {
	if l.MaxBytes < MinMaxBytes {
		return fmt.Errorf("a budget of %d bytes is below the minimum of %s", l.MaxBytes, size(MinMaxBytes))
	}
	if l.MaxAge < 0 {
		return fmt.Errorf("the maximum age %v is negative", l.MaxAge)
	}
	return nil
}

// Limits returns the stored limits.
func (m *Manager) Limits() (Limits, error) {
	state, err := m.state()
	if err != nil {
		return Limits{}, err
	}
	return limitsOf(state), nil
}

// SetLimits stores new limits and evicts what exceeds them.
func (m *Manager) SetLimits(l Limits) (Totals, error) {
	if err := l.Check(); err != nil {
		return Totals{}, err
	}
	err := m.update(func(s *meta.State) error {
		s.MaxBytes, s.MaxAge = l.MaxBytes, l.MaxAge
		return nil
	})
	if err != nil {
		return Totals{}, err
	}
	return m.Trim(l)
}

// Lifetime returns how long a chunk should take new blocks. A chunk expires as a
// whole, so its first block outlives MaxAge by as much.
func (l Limits) Lifetime() time.Duration {
	const longest = 24 * time.Hour
	if l.MaxAge == 0 {
		return longest
	}
	return min(l.MaxAge/8, longest)
}

// capacity returns the size of a new chunk that must take need bytes at once.
// Small chunks make eviction and queries fine-grained; a writer that wants more,
// because it fills them quickly, gets up to a sixteenth of the budget.
func (l Limits) capacity(need int, want int64) uint32 {
	usual := min(max(l.MaxBytes/64, 16<<10), 4<<20)
	largest := min(max(l.MaxBytes/16, usual), 32<<20)
	// A large write is mostly definitions, so leave room for writes that use them.
	exact := HeaderSize + int64(need)
	roomy := exact + min(int64(need), largest)
	if exact > l.MaxBytes/2 {
		roomy = exact
	}
	return uint32(roundUp(max(usual, min(want, largest), roomy)))
}

var pageSize = int64(os.Getpagesize())

func roundUp(n int64) int64 { return (n + pageSize - 1) / pageSize * pageSize }

func roundDown(n int64) int64 { return n / pageSize * pageSize }

func size(n int64) string { return humanize.IBytes(uint64(n)) }
