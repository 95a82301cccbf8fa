//go:build unix

package meta

import (
	"syscall"
	"testing"
)

func TestStoppedHolderNeitherBlocksNorOverwrites(t *testing.T) {
	dir := create(t)
	holder, input := startHolder(t, dir)
	check(t, holder.Process.Signal(syscall.SIGSTOP))
	check(t, Update(dir, nextSession))
	check(t, Update(dir, nextSession))
	wantSettled(t, dir, 2)

	check(t, input.Close())
	check(t, holder.Process.Signal(syscall.SIGCONT))
	check(t, holder.Wait())
	wantSettled(t, dir, 102)
}
