package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

// benchHistory compares a store with a folder of files: their size, and the whole-process
// time of top over every CPU profile.
func benchHistory(e *env) error {
	if err := e.ensureCorpus(); err != nil {
		return err
	}
	all, _ := filepath.Glob(filepath.Join(e.corpus, "*.pb.gz"))
	cpu, _ := filepath.Glob(filepath.Join(e.corpus, "*.cpu.pb.gz"))
	if len(cpu) == 0 {
		return fmt.Errorf("%s holds no *.cpu.pb.gz files", e.corpus)
	}
	profstore, dir := filepath.Join(e.scratch, "profstore"), filepath.Join(e.scratch, "history")
	if _, err := output("go", "build", "-o", profstore, "github.com/profstore/profstore/cmd/profstore"); err != nil {
		return err
	}
	if _, err := output(profstore, append([]string{"import", "--store", dir}, all...)...); err != nil {
		return err
	}
	files, stored := fileBytes(all), testenv.DiskBytes(dir)
	fmt.Printf("  %d files of %d bytes take %d on disk: %.3gx smaller\n", len(all), files, stored, float64(files)/float64(stored))

	// The tool's own binary is run, so that the go command's time is not charged to it.
	pprof, err := output("go", "tool", "-n", "pprof")
	if err != nil {
		return err
	}
	ours := []string{profstore, "top", "--store", dir}
	theirs := append([]string{strings.TrimSpace(pprof), "-top", "-symbolize=none", "-unit=ns"}, cpu...)
	if err := checkAgreement(ours, theirs); err != nil {
		return err
	}
	fmt.Printf("  top over %d CPU profiles; both give the same total and first function\n", len(cpu))
	return e.compare(contender{"profstore top", timed(ours)}, contender{"go tool pprof -top", timed(theirs)})
}

var pprofTop = regexp.MustCompile(`(?s)of (\d+)ns total.*?cum%\n *(\d+)ns`)

func checkAgreement(ours, theirs []string) error {
	text, err := output(ours[0], append(ours[1:len(ours):len(ours)], "--json")...)
	if err != nil {
		return err
	}
	var top struct {
		Total     int64
		Functions []struct{ Self int64 }
	}
	if err := json.Unmarshal([]byte(text), &top); err != nil {
		return err
	}
	if text, err = output(theirs[0], theirs[1:]...); err != nil {
		return err
	}
	want := pprofTop.FindStringSubmatch(text)
	if want == nil || len(top.Functions) == 0 ||
		want[1] != strconv.FormatInt(top.Total, 10) || want[2] != strconv.FormatInt(top.Functions[0].Self, 10) {
		return fmt.Errorf("the answers differ: profstore has %v, and pprof\n%.400s", top, text)
	}
	return nil
}

func timed(command []string) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		return each(1, func() error {
			_, err := output(command[0], command[1:]...)
			return err
		})
	}
}

func output(program string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, &complaint)
	}
	return string(out), nil
}

func fileBytes(paths []string) (total int64) {
	for _, path := range paths {
		if stat, err := os.Stat(path); err == nil {
			total += stat.Size()
		}
	}
	return total
}
