package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/profstore/profstore/internal/testenv"
)

func TestImportOfARealNodeRecording(t *testing.T) {
	// It spins by CPU time, so that a loaded machine samples it too.
	const script = `function spin() {
		const end = process.cpuUsage().user + 200e3
		while (process.cpuUsage().user < end) for (let i = 0; i < 1e6; i++);
	}
	spin()`
	u := newUser(t)
	check(t, os.WriteFile(filepath.Join(u.home, "app.js"), []byte(script), 0o600))
	node := u.command(testenv.Program(t, "node"), "--cpu-prof", "--cpu-prof-name", "app.cpuprofile", "app.js")
	node.Dir = u.home
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("node: %v\n%s", err, out)
	}
	path := filepath.Join(u.home, "app.cpuprofile")
	data, err := os.ReadFile(path)
	check(t, err)
	var recorded struct{ Samples []int }
	check(t, json.Unmarshal(data, &recorded))

	u.run("import", path)
	if top := u.top(); top.Total != int64(len(recorded.Samples)) || top.function("spin").Self == 0 {
		t.Errorf("top has %d of the %d samples, and %+v", top.Total, len(recorded.Samples), top.function("spin"))
	}
}
