package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// children are the jobs that this program runs in a process of their own, by their first argument.
var children = map[string]func(args []string) error{
	"workload": runWorkload,
	"turns":    takeTurns,
	"service":  serveRequests,
	"format":   timeFormatting,
	"crash":    recordAndCrash,
	"die":      appendAndDie,
	"append":   appendOnCue,
	"write":    writeStore,
	"sum":      sumStore,
}

func child(args ...string) *exec.Cmd {
	self, _ := os.Executable() // running it reports a failure
	return exec.Command(self, args...)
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

func (e *env) profstore(dir string, args ...string) (string, error) {
	return output(e.binary, append(args, "--store", dir)...)
}

func errorOf[T any](_ T, err error) error { return err }
