package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

// firstRelease is the commit of format version 1.
const firstRelease = "af15f0c"

// buildFirstRelease returns the path of its command.
func buildFirstRelease(t *testing.T) string {
	t.Helper()
	if testenv.Rounds(1, 0) == 0 {
		t.Skip("needs the time to build the first release, which .ci/run has")
	}
	dir := t.TempDir()
	source := exec.CommandContext(t.Context(), testenv.Program(t, "git"), "archive", "--output", filepath.Join(dir, "source.tar"), firstRelease)
	if source.Dir = testenv.Root(); source.Run() != nil {
		testenv.Missing(t, "the history of the repository")
	}
	for _, args := range [][]string{{"tar", "xf", "source.tar"}, {"go", "build", "-o", "first", "./cmd/profstore"}} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Stderr = dir, t.Output()
		check(t, cmd.Run())
	}
	return filepath.Join(dir, "first")
}

func TestFirstReleaseSharesAStore(t *testing.T) {
	t.Parallel()
	u, first := newUser(t), buildFirstRelease(t)
	const budget, perFile = 1 << 20, 1000
	u.run("config", "--max-size", "1MiB")
	// Each file is an hour of its own, with a total of perFile.
	hourOf := func(n int) time.Time { return time.Date(2020, 1, 1, n, 0, 0, 0, time.UTC) }
	importWith := func(program string, n int) {
		var folded strings.Builder
		for i := range perFile {
			fmt.Fprintf(&folded, "main;a%d;b%d;c%d;d%d 1\n", i%7, (i*n)%23, (i*i+n)%29, (i*i*i+n*n)%31)
		}
		path := filepath.Join(u.home, fmt.Sprint(n, ".folded"))
		if err := os.WriteFile(path, []byte(folded.String()), 0o600); err != nil {
			t.Error(err)
		}
		if out, err := u.command(program, "import", "--name", "api", "--time", hourOf(n).Format(time.RFC3339), path).CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", program, err, out)
		}
	}
	// lost returns how many files do not count, having checked that a gap accounts for them.
	lost := func(files int) int {
		st, err := store.Open(u.store(), &store.Options{ReadOnly: true})
		check(t, err)
		q := store.Query{Summaries: store.Summaries{Use: store.WhereFaster}}
		tree, err := st.CallTree(t.Context(), q)
		check(t, err)
		basis, err := st.Basis(t.Context(), q, store.OfProfiles)
		check(t, err)
		n := files - int(tree.Total/perFile)
		if tree.Total%perFile != 0 || n < 0 || (n > 0) != (len(basis.Missing) > 0) || len(basis.Summarised) == 0 {
			t.Fatalf("%d files give %d, which rests on %+v", files, tree.Total, basis)
		}
		for _, program := range []string{first, "profstore"} {
			if out, err := u.command(program, "verify").CombinedOutput(); err != nil {
				t.Fatalf("%s: %v: %s", program, err, out)
			}
		}
		return n
	}

	files := 0
	for ; files < 140; files++ {
		importWith([]string{first, "profstore"}[files/5%2], files)
	}
	var both sync.WaitGroup
	for i, program := range []string{first, "profstore"} {
		both.Go(func() {
			for n := range 20 {
				importWith(program, files+2*n+i)
			}
		})
	}
	both.Wait()
	files += 40
	lost(files)

	for end := files + 140; files < end; files++ {
		importWith(first, files)
	}
	if used := testenv.DiskBytes(u.store()); lost(files) == 0 || used > budget*5/4 {
		t.Errorf("the first release alone has lost nothing, or takes %d bytes", used)
	}
	if importWith("profstore", files); testenv.DiskBytes(u.store()) > budget {
		t.Errorf("the store takes %d bytes", testenv.DiskBytes(u.store()))
	}
}
