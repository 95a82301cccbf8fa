package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

func blockData(session store.SessionID, n int) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "%v/%d;", session, n), 1+n*31%200)
}

// ackingWriter is the program "acking-writer STORE NAME". It prints its session's ID, and
// once it has read a byte, appends blocks and prints the index of each until it is killed.
func ackingWriter() {
	st, err := store.Open(os.Args[1], &store.Options{SyncInterval: 3 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	s, err := st.StartSession(store.SessionOptions{Name: os.Args[2]})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.ID())
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		log.Fatal(err)
	}
	for n := range maxBlocksPerWriter {
		i, err := s.Append(blockData(s.ID(), n))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(uint64(i))
	}
	_, err = os.Stdin.Read(make([]byte, 1))
	log.Fatal(err)
}

const maxBlocksPerWriter = 3000

type victim struct {
	*exec.Cmd
	session store.SessionID
	release func()
	lines   *bufio.Scanner
	acked   []store.BlockIndex
}

func startVictim(u user, name string) *victim {
	cmd := u.command("acking-writer", u.store(), name)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	check(u.T, err)
	stdout, err := cmd.StdoutPipe()
	check(u.T, err)
	check(u.T, cmd.Start())
	return &victim{Cmd: cmd, lines: bufio.NewScanner(stdout), release: func() { fmt.Fprintln(stdin) }}
}

func (v *victim) next() (n uint64, ok bool) {
	if !v.lines.Scan() {
		return 0, false
	}
	n, err := strconv.ParseUint(v.lines.Text(), 10, 64)
	return n, err == nil
}

// killAfter kills the writer once it has acknowledged some blocks. It is running ahead by
// then, so the signal finds it anywhere in a write, a sync or a change of chunk.
func (v *victim) killAfter(blocks int) error {
	v.release()
	for i, ok := v.next(); ok; i, ok = v.next() {
		if v.acked = append(v.acked, store.BlockIndex(i)); len(v.acked) == blocks {
			_ = v.Process.Kill() // Wait tells
		}
	}
	if err := v.Wait(); err == nil || len(v.acked) < blocks {
		return fmt.Errorf("session %v ended by itself after %d blocks: %w", v.session, len(v.acked), err)
	}
	return nil
}

func wantShown(u user, status string, victims []*victim) {
	u.Helper()
	shown := ask[[]sessionAnswer](u, "sessions", "--session", victims[0].session.String(), "--session", victims[1].session.String())
	if len(shown) != 2 || shown[0].Status != status || shown[1].Status != status {
		u.Fatalf("got %+v, want two %s sessions", shown, status)
	}
}

func TestKilledWritersLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	u, r := newUser(t), rand.New(rand.NewPCG(1, 2))
	var all []*victim
	for round := range testenv.Rounds(100, 8) {
		pair := []*victim{startVictim(u, "api"), startVictim(u, []string{"api", "web"}[round%2])}
		for _, v := range pair {
			id, ok := v.next()
			if v.session = store.SessionID(id); !ok {
				t.Fatal("a writer did not start")
			}
		}
		wantShown(u, "live", pair)
		killed := make(chan error)
		for _, v := range pair {
			blocks := 1 + r.IntN(1<<r.IntN(11))
			go func() { killed <- v.killAfter(blocks) }()
		}
		check(t, errors.Join(<-killed, <-killed))
		wantShown(u, "crashed", pair)
		all = append(all, pair...)
	}
	checkAcknowledged(u, all)
}

func checkAcknowledged(u user, victims []*victim) {
	st, err := store.Open(u.store(), &store.Options{ReadOnly: true})
	check(u.T, err)
	defer st.Close()
	seen, midway := map[store.BlockIndex]bool{}, 0
	for _, v := range victims {
		if !slices.IsSorted(v.acked) {
			u.Errorf("the indices of session %v do not rise", v.session)
		}
		for n, i := range v.acked {
			if data, err := st.ReadAt(i); err != nil || seen[i] || !bytes.Equal(data, blockData(v.session, n)) {
				u.Fatalf("block %d of session %v, at %v: repeated: %t; got %.40q, %v", n, v.session, i, seen[i], data, err)
			}
			seen[i] = true
		}
		if len(v.acked) < maxBlocksPerWriter {
			midway++
		}
	}
	// What was not yet acknowledged may be there, but only whole.
	stored := map[store.SessionID]int{}
	for block, err := range st.RawBlocks(u.Context(), store.Query{Status: store.Crashed}) {
		if check(u.T, err); !bytes.Equal(block.Data, blockData(block.Session, stored[block.Session])) {
			u.Fatalf("block %v of session %v holds %.40q", block.Index, block.Session, block.Data)
		}
		stored[block.Session]++
	}
	if len(stored) != len(victims) || midway == 0 {
		u.Errorf("%d of %d sessions have blocks, and %d were killed while writing", len(stored), len(victims), midway)
	}
	u.Logf("%d blocks of %d writers read back; %d were killed while writing", len(seen), len(victims), midway)
}
