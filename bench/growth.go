package main

import (
	"fmt"
	"path/filepath"
	"time"
)

// usualSessions of synthetic samples make a recording of a usual size, about 100,000 samples.
const usualSessions = 20

// benchGrowth exports and imports a recording, and one ten times as long.
func benchGrowth(e *env) error {
	dirs := [2]string{filepath.Join(e.scratch, "usual"), filepath.Join(e.scratch, "tenfold")}
	for i, sessions := range []int{usualSessions, 10 * usualSessions} {
		if err := synthesise(dirs[i], sessions, time.Now()); err != nil {
			return err
		}
	}
	both := func(run func(dir string) error) error {
		return e.compare(
			contender{fmt.Sprintf("  %d samples", usualSessions*samplesInSession), once(func() error { return run(dirs[0]) })},
			contender{"  ten times as many", once(func() error { return run(dirs[1]) })})
	}
	for _, format := range []string{"firefox", "jsonl"} {
		fmt.Printf("  export to %s\n", format)
		err := both(func(dir string) error {
			return errorOf(e.profstore(dir, "export", "--format", format, "-o", dir+"."+format))
		})
		if err != nil {
			return err
		}
		fmt.Printf("  import of that file\n")
		if err := both(func(dir string) error { return errorOf(e.importInto([]string{dir + "." + format})) }); err != nil {
			return err
		}
	}
	return nil
}
