//go:build unix

package recorder_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

// endAs records into a store, and ends in one of several ways.
func endAs(how, dir string) {
	if how == "ignored" {
		signal.Ignore(syscall.SIGTERM)
	}
	told := make(chan error, 1)
	rec, _ := recorder.Start(dir, &recorder.Options{FatalSignals: []os.Signal{syscall.SIGTERM}, OnError: func(err error) { told <- err }})
	switch how {
	case "exit":
		recorder.Exit(3)
	case "exit in a panic":
		func() {
			defer recorder.Exit(4)
			panic("boom")
		}()
	case "handled":
		signal.Notify(make(chan os.Signal, 2), syscall.SIGTERM)
	case "stopped":
		_ = rec.Stop()
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	switch how {
	case "handled":
		<-told
	case "ignored":
		time.Sleep(100 * time.Millisecond)
	default:
		time.Sleep(time.Minute)
	}
	os.Exit(7)
}

func TestAnExitOrAFatalSignalIsRecordedAndDoesWhatItDidBefore(t *testing.T) {
	if how := os.Getenv("END_AS"); how != "" {
		endAs(how, os.Getenv("END_IN"))
	}
	for how, want := range map[string]string{
		"exit":            "exit status 3; closed, exit 3",
		"exit in a panic": "exit status 4; closed, exit 4",
		"killed":          "signal: terminated; closed, SIGTERM",
		"stopped":         "signal: terminated; closed, <nil>",
		"ignored":         "exit status 7; crashed, <nil>",
		"handled":         "exit status 7; crashed, <nil>",
	} {
		dir := t.TempDir()
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "END_AS="+how, "END_IN="+dir)
		ended := cmd.Run()
		st, err := store.Open(dir, &store.Options{ReadOnly: true})
		check(t, err)
		s := collect(t, st.Sessions(t.Context(), store.Query{}))[0]
		if got := fmt.Sprintf("%v; %v, %v", ended, s.Status, s.Exit); got != want {
			t.Errorf("%s: got %s, want %s", how, got, want)
		}
	}
}
