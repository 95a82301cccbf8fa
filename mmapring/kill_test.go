package mmapring_test

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/mmapring"
)

const childDir = "MMAPRING_TEST_CHILD_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		log.Fatal(writeUntilKilled(dir))
	}
	m.Run()
}

// writeUntilKilled prints the index and size of each block once it is acknowledged.
func writeUntilKilled(dir string) error {
	m, err := chunkmgr.Open(dir, nil)
	if err != nil {
		return err
	}
	ring := mmapring.New(m)
	for i := range 1000 {
		entry := noise(0, 1+i*37%900)
		index, err := ring.Append(entry)
		if err != nil {
			return err
		}
		fmt.Println(index, len(entry))
	}
	_, err = io.ReadAll(os.Stdin) // ends if the test dies first
	return err
}

type child struct {
	*exec.Cmd
	output *bufio.Reader
	blocks []written
}

func startChild(t *testing.T, dir string) *child {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
	_, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	return &child{Cmd: cmd, output: bufio.NewReader(output)}
}

// hear reads up to n acknowledgements, and reports whether there were as many.
func (c *child) hear(n int) bool {
	for range n {
		var index uint64
		var size int
		if _, err := fmt.Fscanln(c.output, &index, &size); err != nil {
			return false
		}
		c.blocks = append(c.blocks, written{mmapring.BlockIndex(index), noise(0, size)})
	}
	return true
}

func (c *child) kill(t *testing.T) {
	t.Helper()
	check(t, c.Process.Kill())
	c.hear(1000)
	_ = c.Wait()
}

func TestLockTellsLiveFromCrashed(t *testing.T) {
	f := create(t, chunkmgr.DefaultMaxBytes)
	c := startChild(t, f.chunks.Dir())
	if !c.hear(1000) {
		t.Fatal("the child stopped")
	}
	n := c.blocks[999].index.Chunk()
	check(t, f.Recover())
	if info := f.info(n); info.State != chunkmgr.Live {
		t.Errorf("while its writer runs, the chunk is %v", info.State)
	}
	f.wantBlocks(c.blocks...)

	c.kill(t)
	if info := f.info(n); info.State != chunkmgr.Crashed {
		t.Errorf("after the kill, the chunk is %v", info.State)
	}
	f.wantBlocks(c.blocks...)
	next := f.add([]byte("next run"))
	if info := f.info(n); next.index.Chunk() == n || info.State != chunkmgr.Crashed || info.Synced != info.Published {
		t.Errorf("the next run wrote %v, and left %+v", next, info)
	}
	f.wantBlocks(append(c.blocks, next)...)
}

func TestKilledWritersLoseNoAcknowledgedBlock(t *testing.T) {
	f, random := create(t, 16<<20), rand.New(rand.NewPCG(1, 2))
	var acknowledged []written
	for range 8 {
		children := []*child{startChild(t, f.chunks.Dir()), startChild(t, f.chunks.Dir())}
		for _, c := range children {
			if !c.hear(1 + random.IntN(600)) {
				t.Fatal("the child stopped")
			}
			c.kill(t)
			acknowledged = append(acknowledged, c.blocks...)
		}
	}
	got, _ := f.readFrom(0)
	f.wantBlocks(got...)
	slices.SortFunc(acknowledged, byIndex)
	// Each child may have died between a write and its acknowledgement.
	if extra := len(got) - len(acknowledged); extra > 16 {
		t.Errorf("%d blocks were never acknowledged", extra)
	}
	wantSame(t, without(got, func(w written) bool {
		_, found := slices.BinarySearchFunc(acknowledged, w, byIndex)
		return !found
	}), acknowledged)
}
