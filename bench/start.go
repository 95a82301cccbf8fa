package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// benchStart sets the start of the command beside that of a Go program which does nothing.
func benchStart(e *env) error {
	source, empty := filepath.Join(e.scratch, "empty.go"), filepath.Join(e.scratch, "empty.exe")
	if err := os.WriteFile(source, []byte("package main\n\nfunc main() {}\n"), 0o600); err != nil {
		return err
	}
	if _, err := output("go", "build", "-o", empty, source); err != nil {
		return err
	}
	timed := func(name, program string) contender {
		return contender{name, func() (time.Duration, error) {
			return each(50, func() error { return errorOf(output(program, "version")) })
		}}
	}
	fmt.Println("  a process, from its start to its end")
	return e.compare(timed("an empty Go program", empty), timed("profstore version", e.binary))
}
