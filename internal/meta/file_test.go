package meta

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

const updatesEach = 25

// children are the roles that the test binary plays in a process of its own.
var children = map[string]func(dir string) error{
	"count": func(dir string) (err error) {
		for i := 0; i < updatesEach && err == nil; i++ {
			err = Update(dir, nextSession)
		}
		return err
	},
	// It stays inside its update, having read the state, until its input ends.
	"hold": func(dir string) error {
		return Update(dir, func(s *State) error {
			fmt.Println("holding")
			s.LastSession += 100
			_, err := io.ReadAll(os.Stdin)
			return err
		})
	},
}

func TestMain(m *testing.M) {
	if child := children[os.Getenv("META_TEST_CHILD")]; child == nil {
		m.Run()
	} else if err := child(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func command(t *testing.T, role, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], dir)
	cmd.Env, cmd.Stderr = append(os.Environ(), "META_TEST_CHILD="+role), os.Stderr
	return cmd
}

// startHolder returns once a child is in the middle of an update.
func startHolder(t *testing.T, dir string) (cmd *exec.Cmd, input io.Closer) {
	t.Helper()
	cmd = command(t, "hold", dir)
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	check(t, err)
	return cmd, input
}

func nextSession(s *State) error {
	s.LastSession++
	return nil
}

func create(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	check(t, Create(dir, State{}))
	return dir
}

// wantSettled checks the counter, and that no draft is left.
func wantSettled(t *testing.T, dir string, sessions uint64) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	check(t, err)
	if got := read(t, dir).LastSession; got != sessions || !slices.Equal(files, []string{filepath.Join(dir, Name), filepath.Join(dir, LockName)}) {
		t.Errorf("counted %d, want %d; the files are %v", got, sessions, files)
	}
}

func TestManyProcessesLoseNoUpdate(t *testing.T) {
	const processes = 8
	dir := create(t)
	var work sync.WaitGroup
	for range processes {
		work.Go(func() {
			if err := command(t, "count", dir).Run(); err != nil {
				t.Error(err)
			}
		})
	}
	work.Wait()
	wantSettled(t, dir, processes*updatesEach)
}

func TestDraftsAloneLoseNoUpdate(t *testing.T) {
	const goroutines = 4
	dir := create(t)
	var committed [goroutines]uint64
	var work sync.WaitGroup
	for g := range goroutines {
		work.Go(func() {
			for range 20 * (1 + g) {
				err := commit(dir, func() ([]byte, error) {
					s, err := Read(dir)
					if err != nil {
						return nil, err
					}
					s.LastSession++
					return s.encode(), nil
				})
				if err == nil {
					committed[g]++
				} else if !errors.Is(err, ErrOvertaken) {
					t.Error(err)
				}
			}
		})
	}
	work.Wait()
	var total uint64
	for _, n := range committed {
		total += n
	}
	wantSettled(t, dir, total)
}

func TestKilledHolderLeavesNoTrace(t *testing.T) {
	dir := create(t)
	holder, _ := startHolder(t, dir)
	check(t, holder.Process.Kill())
	_ = holder.Wait()
	check(t, Update(dir, nextSession))
	wantSettled(t, dir, 1)
}

func TestFailedOrEmptyUpdateLeavesTheFileAlone(t *testing.T) {
	dir, refusal := create(t), errors.New("no")
	before, err := os.Stat(filepath.Join(dir, Name))
	check(t, err)
	for _, want := range []error{nil, refusal} {
		err := Update(dir, func(s *State) error {
			if want != nil {
				s.LastSession++
			}
			return want
		})
		if after, _ := os.Stat(filepath.Join(dir, Name)); !errors.Is(err, want) || !os.SameFile(before, after) {
			t.Errorf("got %v, want %v and the same file", err, want)
		}
	}
	wantSettled(t, dir, 0)
}
