package chunkmgr

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/sys"
)

const chunkSuffix = ".chunk"

// Totals count chunks and what they held.
type Totals struct {
	Chunks, Blocks, Bytes uint64
}

// A Listing describes a store at about one moment.
type Listing struct {
	Limits
	Chunks    []Info // by number
	Evicted   Totals // since the store was created, whether by budget, age or request
	DiskBytes int64  // of the whole store

	// Damage is set if the meta file is lost, and the listing rests on what was salvaged.
	Damage *DamageError

	leftovers []Number // retired, but not yet unlinked
	unborn    []Info   // with no usable header, and never confirmed as present
	overhead  int64    // the part of the budget that chunks may not use
	excused   int64    // the part of DiskBytes that the spool has beyond its share
}

// List describes every chunk, damaged and missing ones included.
func (m *Manager) List() (*Listing, error) {
	// A chunk counts as missing only if it was present both before and after.
	before, err := m.state()
	if err != nil {
		return nil, err
	}
	found, err := m.survey()
	if err != nil {
		return nil, err
	}
	after, err := m.state()
	if err != nil {
		return nil, err
	}

	l := &Listing{
		Limits:  limitsOf(after),
		Evicted: Totals{Chunks: after.EvictedChunks, Blocks: after.EvictedBlocks, Bytes: after.EvictedBytes},
	}
	if after.Lost != nil {
		l.Damage = m.metaDamage(after.Lost)
	}
	for n := range before.Present.All() {
		if _, ok := found[Number(n)]; !ok && after.Present.Has(n) {
			found[Number(n)] = m.unreadable(Number(n), errMissing)
		}
	}
	for n, c := range found {
		l.DiskBytes += c.DiskBytes
		switch {
		case after.Retired.Has(uint64(n)):
			l.leftovers = append(l.leftovers, n)
		case c.State == Unreadable && !before.Present.Has(uint64(n)):
			l.unborn = append(l.unborn, c)
		default:
			c.apply(after)
			l.Chunks = append(l.Chunks, c)
		}
	}
	slices.SortFunc(l.Chunks, func(a, b Info) int { return cmp.Compare(a.Number, b.Number) })
	m.measureOverhead(l)
	return l, nil
}

// survey inspects every chunk file.
func (m *Manager) survey() (map[Number]Info, error) {
	entries, err := os.ReadDir(filepath.Join(m.dir, chunksDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// Going up by number, and following each sealed chunk to its next, sees every
	// writer in a live chunk even if it rotates meanwhile.
	found := make(map[Number]Info, len(entries))
	for _, entry := range entries {
		for n := numberOf(entry.Name()); n != 0; n = found[n].header.next {
			if c, seen := found[n]; seen && c.Published != emptyExtent {
				break
			}
			c, err := m.stat(n)
			if errors.Is(err, fs.ErrNotExist) {
				break
			} else if err != nil {
				return nil, err
			}
			if found[n] = c; c.header.next <= n {
				break
			}
		}
	}
	m.closeGaps(found)
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.settled, func(n Number, _ Info) bool { return found[n].Number == 0 })
	return found, nil
}

// closeGaps looks again at how far the live chunks go. One may have been filled between the
// look at it and the look at its successor, which would hide blocks from the middle of a session.
func (m *Manager) closeGaps(found map[Number]Info) {
	var newest Number
	for n, c := range found {
		if c.Published != emptyExtent {
			newest = max(newest, n)
		}
	}
	for n, c := range found {
		if c.State == Live && c.Published != emptyExtent && n < newest {
			if again, err := m.stat(n); err == nil && again.Published.End > c.Published.End {
				c.Published = again.Published
				found[n] = c
			}
		}
	}
}

// numberOf returns the number in a chunk's file name, or 0 for any other name.
func numberOf(name string) Number {
	digits, ok := strings.CutSuffix(name, chunkSuffix)
	n, err := strconv.ParseUint(digits, 10, 32)
	if !ok || err != nil || len(digits) != 10 {
		return 0
	}
	return Number(n)
}

func (m *Manager) stat(n Number) (Info, error) {
	m.mu.Lock()
	c, ok := m.settled[n]
	m.mu.Unlock()
	if ok {
		return c, nil
	}
	r, err := m.openChunk(n, os.O_RDONLY)
	if cause := faultOfFile(err); cause != nil {
		c := m.unreadable(n, cause)
		c.attended, c.DiskBytes = true, diskBytes(c.Path) // for all that can be told, it has a writer
		return c, nil
	} else if err != nil {
		return Info{}, err
	}
	if r.isSettled() {
		m.mu.Lock()
		m.settled[n] = r.Info
		m.mu.Unlock()
	}
	return r.Info, r.Close()
}

// measureOverhead accounts for everything in the store that is not a chunk.
func (m *Manager) measureOverhead(l *Listing) {
	var own, companions, allowance, unwritten int64
	for _, name := range []string{".", chunksDir, meta.Name, meta.LockName} {
		own += diskBytes(filepath.Join(m.dir, name))
	}
	for _, name := range m.opts.Companions {
		path := filepath.Join(m.dir, name)
		companions += diskBytes(path)
		inside, _ := os.ReadDir(path) // it is a file, as a rule
		var files, claimed int64
		for _, entry := range inside {
			if stat, err := entry.Info(); err == nil {
				files += sys.DiskBytes(stat)
				claimed += max(stat.Size()-sys.DiskBytes(stat), 0)
			}
		}
		if own += files; name == m.opts.Spool {
			l.excused = max(files-l.MaxBytes/16, 0)
		} else {
			unwritten += claimed
		}
	}
	if m.opts.Allowance != nil {
		allowance = m.opts.Allowance(l.MaxBytes)
	}
	// The slack covers what is written before room is made for it: a draft of the
	// meta file, and the header of each chunk being created.
	slack := min(28<<10+l.MaxBytes/64, 1<<20)
	l.DiskBytes += own + companions
	l.overhead = own + unwritten - l.excused + max(companions, allowance) + slack
}

func diskBytes(path string) int64 {
	stat, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return sys.DiskBytes(stat)
}
