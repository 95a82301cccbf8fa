package recorder_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/store"
)

func TestRemovingTheFileOfARunningProgramIsNoRestart(t *testing.T) {
	const variable = "RECORDER_TEST_COPY"
	if os.Getenv(variable) == "" {
		program, err := os.ReadFile(os.Args[0])
		check(t, err)
		copied := filepath.Join(t.TempDir(), "copy")
		check(t, os.WriteFile(copied, program, 0o700))
		cmd := exec.CommandContext(t.Context(), copied, "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
		return
	}
	st, err := store.Open(t.TempDir(), nil)
	check(t, err)
	defer st.Close()
	session, err := st.StartSession(store.SessionOptions{Name: "api"})
	check(t, err)
	runtime.KeepAlive(append([]byte(nil), make([]byte, 16<<20)...)) // which is sure to be sampled
	runtime.GC()
	for range 2 {
		p, err := pprofconv.Lookup(store.Heap)
		check(t, err)
		receipt, err := session.WriteProfile(p)
		if check(t, err); receipt.Restarted || len(p.Samples) == 0 {
			t.Errorf("%d samples gave %+v", len(p.Samples), receipt)
		}
		check(t, os.RemoveAll(os.Args[0]))
	}
}
