package mmapring_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/internal/wire"
	"github.com/profstore/profstore/mmapring"
)

// wantLoss checks that the ring has lost one run of blocks, and reports it once.
func (f *fixture) wantLoss(all []written, from, to int, unsynced bool) {
	f.t.Helper()
	got, damage := f.readFrom(0)
	wantSame(f.t, got, slices.Concat(all[:from], all[to:]))
	first := all[from].index
	if len(damage) != 1 || damage[0].Offset != first.Offset() || damage[0].Path != f.path(first.Chunk()) || damage[0].Unsynced != unsynced {
		f.t.Fatalf("the loss of %v is reported as %v", all[from], damage)
	}
	_, err := f.ReadAt(first)
	wantError(f.t, err, chunkmgr.ErrDamaged)
}

func TestAnyBitFlipLosesOneBlock(t *testing.T) {
	f := create(t, smallBudget)
	// Blocks of 16 bytes, so that a flipped size leads exactly to a later block.
	blocks := f.addMany(10, 11)
	check(t, f.Close())
	for _, victim := range []int{0, 3, 9} {
		for bit := range 8 * 16 {
			f.flip(blocks[victim].index, bit)
			f.wantLoss(blocks, victim, victim+1, false)
			f.flip(blocks[victim].index, bit)
		}
	}
}

func TestBitFlipInTheSizeOfALargeEntryLosesOneBlock(t *testing.T) {
	f := create(t, chunkmgr.DefaultMaxBytes)
	blocks := f.addMany(8, 400_000)
	check(t, f.Close())
	for _, bit := range []int{0, 7, 15, 20, 23} {
		f.flip(blocks[1].index, bit)
		f.wantLoss(blocks, 1, 2, false)
		f.flip(blocks[1].index, bit)
	}
}

func TestZeroedRunLosesOnlyItsBlocks(t *testing.T) {
	f := create(t, smallBudget)
	blocks := f.addMany(30, 300)
	check(t, f.Close())
	for _, block := range blocks[5:20] {
		f.zero(block)
	}
	f.wantLoss(blocks, 5, 20, false)
	if next := f.neighbour().add([]byte("x")); next.index.Chunk() == blocks[0].index.Chunk() {
		t.Error("a damaged chunk was resumed")
	}
}

func TestBitFlipInAHeaderIsNeverSilent(t *testing.T) {
	f := create(t, smallBudget)
	blocks := f.addMany(5, 20)
	check(t, f.Close())
	const identityBits = 8 * 56
	start := mmapring.IndexOf(blocks[0].index.Chunk(), 0)
	for bit := range 8 * chunkmgr.HeaderSize {
		if bit >= 8*64 && bit%16 != 0 {
			continue // a reader waits before it calls the status damaged
		}
		f.flip(start, bit)
		got, damage := f.readFrom(0)
		if len(damage) == 0 {
			t.Fatalf("bit %d went unnoticed", bit)
		}
		if bit >= identityBits {
			wantSame(t, got, blocks)
		}
		f.flip(start, bit)
	}
}

// crashed returns a ring whose writer died with 5 blocks synced and 5 more published.
func crashed(t *testing.T) (*fixture, []written) {
	t.Helper()
	f := create(t, smallBudget)
	synced := f.addMany(5, 100)
	check(t, f.Sync())
	all := slices.Concat(synced, f.addMany(5, 100))
	return f.snapshot(), all
}

func TestTornTailIsReportedAndThenCut(t *testing.T) {
	f, blocks := crashed(t)
	f.zero(blocks[7]) // power loss may spare later pages
	f.wantLoss(blocks, 7, 10, true)

	check(t, f.Recover())
	f.wantBlocks(blocks[:7]...)
	info := f.info(blocks[0].index.Chunk())
	if lost := uint32(blocks[9].next() - blocks[7].index); info.State != chunkmgr.Crashed || info.LostBytes != lost {
		t.Errorf("the chunk is %v and lost %d bytes, want crashed and %d", info.State, info.LostBytes, lost)
	}
	_, err := f.ReadAt(blocks[8].index)
	if damage, ok := errors.AsType[*chunkmgr.DamageError](err); !ok || !damage.Unsynced {
		t.Errorf("a block that was cut gives %v", err)
	}
	if next := f.add([]byte("x")); next.index.Chunk() <= info.Number {
		t.Errorf("wrote %v, in the crashed chunk", next)
	}
}

func TestRecoveryDoesNotCutAtDamageInSyncedBlocks(t *testing.T) {
	f, blocks := crashed(t)
	f.zero(blocks[2])
	f.wantLoss(blocks, 2, 3, false)
	check(t, f.Recover())
	f.wantLoss(blocks, 2, 3, false)
}

func TestRecoveredTailCountsAsSynced(t *testing.T) {
	f, blocks := crashed(t)
	check(t, f.Recover())
	f.wantBlocks(blocks...)
	f.zero(blocks[7])
	f.wantLoss(blocks, 7, 8, false)
}

func TestRuinedChunkStopsNeitherReadingNorWriting(t *testing.T) {
	for _, victim := range []int{4, 10} { // in a sealed chunk, and in the parked one
		for name, ruin := range map[string]func(path string) error{
			"missing":         os.Remove,
			"empty":           func(path string) error { return os.Truncate(path, 0) },
			"half a header":   func(path string) error { return os.Truncate(path, 50) },
			"half of a block": func(path string) error { return os.Truncate(path, 1000) },
			"overwritten":     func(path string) error { return os.WriteFile(path, noise(1, 9000), 0o600) },
		} {
			t.Run(fmt.Sprint(name, " ", victim), func(t *testing.T) {
				f := create(t, smallBudget)
				blocks := f.addMany(11, 5000)
				check(t, f.Close())
				ruined := blocks[victim].index.Chunk()
				check(t, ruin(f.path(ruined)))

				f = f.neighbour()
				blocks = append(blocks, f.add([]byte("after")))
				got, damage := f.readFrom(0)
				wantSame(t, got, without(blocks, func(w written) bool { return w.index.Chunk() == ruined }))
				if len(damage) != 1 || damage[0].Path != f.path(ruined) || len(got) < 9 || got[len(got)-1].index != blocks[11].index {
					t.Errorf("read %v, with damage %v", got, damage)
				}
				_, err := f.ReadAt(blocks[victim].index)
				wantError(t, err, chunkmgr.ErrDamaged)

				check(t, f.ClearBefore(mmapring.IndexOf(ruined, 0)))
				check(t, f.Clear())
				f.wantBlocks()
			})
		}
	}
}

func TestChunkTruncatedUnderItsWriter(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to truncate a mapped file")
	}
	for name, c := range map[string]struct {
		length int64
		entry  int
	}{
		"the write faults":          {0, 10},
		"the write grows the file":  {0, 100_000},
		"the header is still there": {200, 100_000},
	} {
		t.Run(name, func(t *testing.T) {
			f := create(t, chunkmgr.DefaultMaxBytes)
			first := f.add(noise(1, 1000))
			check(t, os.Truncate(f.path(first.index.Chunk()), c.length))

			after := []written{{entry: noise(2, c.entry)}}
			var err error
			// Background work may have noticed first, and then the write goes elsewhere.
			if after[0].index, err = f.Append(after[0].entry); err != nil {
				wantError(t, err, sys.ErrFault)
				after = nil
			}
			after = append(after, f.add([]byte("after")))
			got, damage := f.readFrom(0)
			wantSame(t, got, after)
			if len(damage) == 0 {
				t.Error("readers are not told")
			}
			wantError(t, f.Close(), sys.ErrFault)
		})
	}
}

func TestSyncReportsBlocksCutFromTheFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to truncate a mapped file")
	}
	f := create(t, smallBudget)
	check(t, os.Truncate(f.path(f.add(noise(1, 1000)).index.Chunk()), 200))
	wantError(t, f.Sync(), sys.ErrFault)
	wantError(t, f.Close(), sys.ErrFault)
}

func TestPaddedSizeIsReadByItsOwnLength(t *testing.T) {
	f := create(t, smallBudget)
	first, next := f.add([]byte("abc")), f.add([]byte("next"))
	check(t, f.Close())
	f.edit(first.index, mmapring.BlockSize(3), func(b []byte) {
		copy(b, "\x82\x00ab")
		seed := uint32(first.index.Chunk())*0x9E3779B1 ^ first.index.Offset()
		binary.LittleEndian.PutUint32(b[4:], wire.Checksum(seed, b[:4]))
	})
	f.wantBlocks(written{first.index, []byte("ab")}, next)
}
