package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// The large store has so many sessions of about 100 KB, one a minute, up to now.
const (
	manySessions      = 10_000
	samplesInSession  = 5200
	sessionsOfOneName = 20
)

// benchScale asks the same of a 1 GiB store and of one a tenth the size.
func benchScale(e *env) error {
	now := time.Now()
	dirs := [2]string{filepath.Join(e.scratch, "small"), filepath.Join(e.scratch, "large")}
	for i, sessions := range []int{manySessions / 10, manySessions} {
		if err := synthesise(dirs[i], sessions, now); err != nil {
			return err
		}
		fmt.Printf("  a store of %d sessions takes %d MiB\n", sessions, testenv.DiskBytes(dirs[i])>>20)
	}
	recent := now.Add(-5 * time.Minute).Format(time.RFC3339)
	// config stands for opening the store to write.
	for _, args := range [][]string{{"config", "--max-size", "2GiB"}, {"sessions", "--name", "rare"}, {"top", "--since", recent}, {"top"}} {
		fmt.Printf("  profstore %s\n", strings.Join(args, " "))
		on := func(name, dir string) contender {
			return contender{name, once(func() error { return errorOf(e.profstore(dir, args...)) })}
		}
		if err := e.compare(on("  the small store", dirs[0]), on("  the large store", dirs[1])); err != nil {
			return err
		}
	}
	said, err := child("sum", dirs[1]).CombinedOutput()
	fmt.Printf("  %s", said)
	return err
}

// synthesise writes sessions of timestamped samples, which are far quicker to make than profiles.
func synthesise(dir string, sessions int, end time.Time) error {
	r := rand.New(rand.NewPCG(1, 2))
	stacks := []*store.Stack{nil}
	for i := range 2000 {
		stacks = append(stacks, &store.Stack{Frame: store.NewFrame(fmt.Sprint("f", i%400)), Caller: stacks[len(stacks)/2+r.IntN((len(stacks)+1)/2)]})
	}
	st, err := store.Open(dir, &store.Options{MaxBytes: 2 << 30})
	if err != nil {
		return err
	}
	// One session stays open, so that the others share chunks without resuming them.
	_, err = st.StartSession(store.SessionOptions{Name: "api", Imported: true, Endless: true})
	for n := 0; n < sessions && err == nil; n++ {
		opts := store.SessionOptions{Name: "api", Labels: map[string]string{"pid": fmt.Sprint(n)}, Imported: true}
		if n%(sessions/sessionsOfOneName) == 0 {
			opts.Name = "rare"
		}
		var s *store.Session
		if s, err = st.StartSession(opts); err != nil {
			break
		}
		start := end.Add(time.Duration(n-sessions) * time.Minute)
		for i := 0; i < samplesInSession && err == nil; i++ {
			err = s.WriteSample(store.TimedSample{Time: start.Add(time.Minute / samplesInSession * time.Duration(i)), Stack: stacks[r.IntN(len(stacks))]})
		}
		err = errors.Join(err, s.Close())
	}
	return errors.Join(err, st.Close())
}

// sumStore is the child "sum DIR", which adds up a whole store, and says how much heap that took.
func sumStore(args []string) error {
	st, err := store.Open(args[0], &store.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer st.Close()
	tree, err := st.CallTree(context.Background(), store.Query{})
	if err != nil {
		return err
	}
	if tree.Total != manySessions*samplesInSession {
		return fmt.Errorf("the total is %d", tree.Total)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	fmt.Printf("the whole large store adds up right, in a heap of at most %d MB\n", memory.HeapSys/1e6)
	return nil
}
