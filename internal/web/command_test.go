package web_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
)

// A program is the path of the real command, which the page is compared with.
type program string

func buildCommand(t *testing.T) program {
	path := filepath.Join(t.TempDir(), "profstore.exe")
	build := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "build", "-o", path, "./cmd/profstore")
	build.Dir = testenv.Root()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program(path)
}

// A printout is what a command printed, with any white space as one space.
type printout struct {
	*testing.T
	text string
}

// on runs a command on a site's store, in the browser's zone.
func (p program) on(s site, words string, more ...string) printout {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), string(p), append(strings.Fields(words), more...)...)
	cmd.Env = []string{"PROFSTORE_STORE=" + s.st.Dir(), "TZ=Asia/Kolkata", "HOME=" + s.TempDir(), "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("profstore %s: %v\n%s", words, err, out)
	}
	return printout{s.T, strings.Join(strings.Fields(string(out)), " ")}
}

// has fails unless each of some texts was printed, in any case, and is more than nothing.
func (p printout) has(texts ...string) {
	p.Helper()
	for _, text := range texts {
		if text = strings.Join(strings.Fields(text), " "); text == "" || !strings.Contains(strings.ToLower(" "+p.text), strings.ToLower(" "+text)) {
			p.Errorf("the page has %q, and the command prints %q", text, p.text)
		}
	}
}
