package mmapring_test

import (
	"syscall"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
)

func TestFullDiskIsAnErrorAndClearingMakesRoom(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=512k"); err != nil {
		testenv.Missing(t, "the right to mount a small file system: "+err.Error())
	}
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })

	f := open(t, dir)
	var blocks []written
	var err error
	for i := 0; err == nil && i < 1000; i++ {
		block := written{entry: noise(uint64(i), 1000)}
		if block.index, err = f.Append(block.entry); err == nil {
			blocks = append(blocks, block)
		}
	}
	wantError(t, err, syscall.ENOSPC)
	check(t, f.Close())
	f.wantBlocks(blocks...)

	f = f.neighbour()
	for _, block := range blocks[1:4] { // these free nothing, and must not use up the last resort
		check(t, f.ClearBefore(block.index))
	}
	check(t, f.Clear())
	f.wantBlocks(f.addMany(100, 1000)...)
}
