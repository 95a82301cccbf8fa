package chunkmgr

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"syscall"
	"time"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/sys"
)

// A State is a stage in the life of a chunk.
type State uint8

// The first three are stored, and their numbers are frozen.
const (
	Live       State = 1 // a Writer has it open
	Parked     State = 2 // closed cleanly with room to spare; it may be resumed
	Sealed     State = 3 // closed cleanly for good
	Crashed    State = 4 // its Writer died
	Unreadable State = 5 // its file or its header is lost
)

func (s State) String() string {
	if s < Live || s > Unreadable {
		return fmt.Sprintf("State(%d)", uint8(s))
	}
	return [...]string{"live", "parked", "sealed", "crashed", "unreadable"}[s-Live]
}

// Info describes a chunk at one moment.
type Info struct {
	Number Number
	Tag    Tag
	Path   string
	State  State

	Created time.Time
	Written time.Time // of the last block, as of the last sync or the crash

	Floor     Extent // the blocks that were cleared
	Synced    Extent // the blocks that survive power loss
	Published Extent // the blocks that readers see
	LostBytes uint32 // what recovery cut from an unsynced tail

	// Continued says that the Writer went on in another chunk, which is not evicted.
	Continued bool

	DiskBytes int64

	// Damage is set if the header cannot be trusted in full. Unless the State is
	// Unreadable, the blocks can still be read.
	Damage *DamageError

	header   header
	attended bool // a Writer holds the lock, perhaps only to finish sealing
	bare     bool // a plain file with no room for a block
}

// needsRecovery reports whether a Writer died before it had synced and closed the chunk.
func (c *Info) needsRecovery() bool {
	unfinished := c.State == Crashed || c.State == Sealed && c.Synced != c.Published
	return unfinished && !c.attended && !c.header.recovered && c.Damage == nil
}

// isSettled reports whether the chunk's file will never change again. An empty one
// may be a creation that failed, whose number is still free.
func (c *Info) isSettled() bool {
	closed := (c.State == Sealed || c.State == Crashed) && !c.attended
	return closed && !c.needsRecovery() && c.Damage == nil && c.Published != emptyExtent
}

// apply adds what the meta file knows about the chunk.
func (c *Info) apply(state *meta.State) {
	c.Floor = emptyExtent
	if floor, ok := state.Floors[uint32(c.Number)]; ok {
		c.Floor = Extent(floor)
	}
	if c.Floor.End > c.Published.End {
		c.Floor = c.Published
	}
	c.Continued = c.header.next != 0 && !state.Retired.Has(uint64(c.header.next))
}

// inspect describes the open chunk file f, which the caller has not locked. If no
// Writer has it, f is left with a shared lock, which keeps writers away.
func (m *Manager) inspect(f *os.File, n Number) (Info, error) {
	free, err := sys.TryLock(f, sys.Shared)
	if err != nil {
		return Info{}, err
	}
	return m.describe(f, n, !free)
}

func (m *Manager) describe(f *os.File, n Number, attended bool) (Info, error) {
	h, cause := readHeader(f, attended)
	stat, err := f.Stat()
	if err != nil {
		return Info{}, err
	}
	c := Info{
		Number: n, Tag: h.tag, Path: f.Name(), State: h.state, DiskBytes: sys.DiskBytes(stat),
		Created: time.Unix(0, h.created), Written: time.Unix(0, h.written),
		Floor: emptyExtent, Synced: h.synced, Published: h.published,
		header: h, attended: attended, bare: stat.Mode().IsRegular() && stat.Size() <= HeaderSize,
	}
	identified := cause == nil || errors.Is(cause, errStatus)
	switch {
	case errors.Is(cause, errIdentity): // the blocks' own checksums still tie them to this number
		identified, h.capacity = true, uint32(min(stat.Size(), math.MaxUint32))
		if h.recovered || !h.consistent(attended) {
			c.Published = h.synced
		}
	case identified && (h.number != n || h.storeID != m.storeID):
		cause, identified = errors.New("the file belongs to another store or has been renamed"), false
	case cause == nil && h.recovered:
		c.Published, c.LostBytes = h.synced, h.published.End-min(h.published.End, h.synced.End)
	case cause == nil && !h.consistent(attended):
		cause, c.Published = errors.New("the published end is impossible"), h.synced
	}
	if h.state == Live && (!attended || h.recovered) {
		c.State = Crashed
	}
	if cause == nil {
		// Blocks since the last sync bear no stamp, and may be far younger than it.
		if c.State == Crashed && c.Published != c.Synced && stat.ModTime().After(c.Written) {
			c.Written = stat.ModTime()
		}
		return c, nil
	}
	c.Damage = &DamageError{Path: c.Path, Cause: cause}
	switch {
	case !identified || c.Published.End < HeaderSize || c.Published.End > h.capacity:
		c.State, c.Published = Unreadable, emptyExtent
	case attended:
		c.State = Live
	case c.State != Crashed:
		c.State = Sealed
	}
	c.Synced, c.Written = c.Published, stat.ModTime()
	return c, nil
}

func (h *header) consistent(attended bool) bool {
	if h.state == Parked && !attended {
		return h.published == h.synced
	}
	return h.synced.End <= h.published.End && h.published.End <= h.capacity && h.synced.Blocks <= h.published.Blocks
}

// A Reader copies bytes out of one chunk. It stays usable after the chunk is
// evicted, and never delays a Writer.
type Reader struct {
	Info
	file *os.File
}

// OpenChunk opens a chunk for reading. It fails with ErrEvicted, ErrNoChunk or a
// [DamageError] if there is nothing to read.
func (m *Manager) OpenChunk(n Number) (*Reader, error) {
	r, err := m.openConfirmed(n)
	if errors.Is(err, ErrDamaged) {
		// The chunk may have been born between the looks at its file and at the meta file.
		return m.openConfirmed(n)
	}
	return r, err
}

func (m *Manager) openConfirmed(n Number) (*Reader, error) {
	r, err := m.openChunk(n, os.O_RDONLY)
	cause := faultOfFile(err)
	if err != nil && cause == nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// The state is read second because a chunk is retired before it is unlinked.
	state, err := m.state()
	switch {
	case err != nil:
	case state.Retired.Has(uint64(n)):
		err = fmt.Errorf("chunk %d: %w", n, ErrEvicted)
	case (r == nil || r.State == Unreadable) && !state.Present.Has(uint64(n)):
		err = fmt.Errorf("chunk %d: %w", n, ErrNoChunk)
	case r == nil:
		err = m.unreadable(n, cmp.Or(cause, errMissing)).Damage
	case r.State == Unreadable:
		err = r.Damage
	default:
		r.apply(state)
		if r.attended {
			return r, nil
		}
		if err = sys.Unlock(r.file); err == nil {
			return r, nil
		}
	}
	if r != nil {
		_ = r.Close()
	}
	return nil, err
}

// OpenListed is OpenChunk for a chunk of a Listing. It does not look again at one that was closed, and
// so describes it as the listing did.
func (m *Manager) OpenListed(c *Info) (*Reader, error) {
	if c.isSettled() || c.State == Parked && c.Damage == nil && c.Published != emptyExtent {
		if f, err := m.openFile(c.Number, os.O_RDONLY); err == nil {
			return &Reader{Info: *c, file: f}, nil
		}
	}
	return m.OpenChunk(c.Number)
}

// openFile passes a flag that means nothing to a plain file. Without it, Go makes four system calls to
// set it and take it back, which is most of the cost of listing a chunk.
func (m *Manager) openFile(n Number, flag int) (*os.File, error) {
	return os.OpenFile(m.path(n), flag|syscall.O_NONBLOCK, 0)
}

// openChunk opens and inspects a chunk. The lock from inspect lasts until Close.
func (m *Manager) openChunk(n Number, flag int) (*Reader, error) {
	f, err := m.openFile(n, flag)
	if err != nil {
		return nil, err
	}
	info, err := m.inspect(f, n)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &Reader{Info: info, file: f}, nil
}

// faultOfFile returns the cause of an error from opening a chunk if it lies with that one
// file, and not with the process or the machine. Otherwise it returns nil.
func faultOfFile(err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok || failed.Op != "open" {
		return nil
	}
	for _, other := range []error{fs.ErrNotExist, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM} {
		if errors.Is(err, other) {
			return nil
		}
	}
	return failed.Err
}

func (m *Manager) unreadable(n Number, cause error) Info {
	return Info{
		Number: n, Path: m.path(n), State: Unreadable,
		Floor: emptyExtent, Synced: emptyExtent, Published: emptyExtent,
		Damage: &DamageError{Path: m.path(n), Cause: cause},
	}
}

var errMissing = errors.New("the file is missing")

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) { return r.file.ReadAt(p, offset) }

// Close releases the file.
func (r *Reader) Close() error { return r.file.Close() }
