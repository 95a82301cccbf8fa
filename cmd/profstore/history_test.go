package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

func TestHistoryShowsWhatGotSlowerAndWhen(t *testing.T) {
	t.Parallel()
	const culprit, moment = "main.buildIndex", "2026-12-25T11:45:38Z"
	u := newUser(t)
	u.run(append([]string{"import"}, historyFiles(t)...)...)
	type change struct {
		Function      string
		At            time.Time
		Before, After float64
	}
	when, err := time.Parse(time.RFC3339, moment)
	check(t, err)
	if found := ask[[]change](u, "changes"); len(found) == 0 || found[0].Function != culprit || found[0].At.Sub(when).Abs() > 10*time.Second ||
		found[0].Before > 0.03 || found[0].After < 0.06 || found[0].After > 0.08 {
		t.Errorf("changes found %+v", found)
	}
	if found := ask[[]change](u, "changes", "--until", moment); len(found) > 1 {
		t.Errorf("before the regression, changes found %+v", found)
	}

	type diff struct {
		Functions []struct {
			Name        string
			Responsible bool
		}
	}
	if rows := ask[diff](u, "diff", "--since", moment, "--base-until", moment).Functions; len(rows) < 2 || rows[0].Name != culprit || !rows[0].Responsible || rows[1].Responsible {
		t.Errorf("diff found %+v", rows)
	}
	if same, _ := askPartly[diff](u, "diff", "--session", "1", "--base-session", "1", "--all"); len(same.Functions) > 0 {
		t.Errorf("a run differs from itself in %+v", same.Functions)
	}
}

// hotProgram profiles a call that is too large to inline, unless a profile shows it is hot.
const hotProgram = `package main

import (
	"os"
	"runtime/pprof"
)

func mix(x uint64) uint64 {
	BODY
	return x
}

var sink uint64

func main() {
	pprof.StartCPUProfile(os.Stdout)
	for range 8_000_000 {
		sink = mix(sink + 1)
	}
	pprof.StopCPUProfile()
}
`

func TestGoBuildOptimizesWithAnExport(t *testing.T) {
	t.Parallel()
	goTool, u := testenv.Program(t, "go"), newUser(t)
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	run := func(program string, args ...string) (stdout []byte, stderr string) {
		var diagnostics bytes.Buffer
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Stderr = u.home, &diagnostics
		stdout, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s %q: %v\n%s", program, args, err, &diagnostics)
		}
		return stdout, diagnostics.String()
	}
	in := func(name string) string { return filepath.Join(u.home, name) }
	check(t, os.WriteFile(in("main.go"), []byte(strings.Replace(hotProgram, "BODY", strings.Repeat("x = x*31 ^ x>>7\n", 30), 1)), 0o600))
	const inlined = "inlining call to mix"
	if _, said := run(goTool, "build", "-gcflags=-m", "-o", "hot.exe", "main.go"); strings.Contains(said, inlined) {
		t.Fatal("mix is inlined with no profile")
	}
	for range 2 {
		recorded, _ := run(in("hot.exe"))
		check(t, os.WriteFile(in("cpu.pb.gz"), recorded, 0o600))
		u.run("import", in("cpu.pb.gz"), "testdata/profiles/heap.pb.gz")
	}
	u.run("export", "-o", in("week.pgo"))

	// -pgo would rebuild the standard library too. This is what it does for one package.
	run(goTool, "tool", "preprofile", "-i", "week.pgo", "-o", "edges")
	if _, said := run(goTool, "build", "-gcflags=-m -pgoprofile="+in("edges"), "-o", "hot.exe", "main.go"); !strings.Contains(said, inlined) {
		t.Errorf("the export did not make mix hot:\n%s", said)
	}
}
