package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
	"github.com/profstore/profstore/store/recorder"
)

// chattyService waits for a byte of input, writes more than its store holds, and prints how many
// records it dropped.
func chattyService() {
	rec, err := recorder.Start(os.Args[1], &recorder.Options{Name: "chatty", Store: store.Options{MaxBytes: 1 << 20}})
	if err != nil {
		panic(err)
	}
	fmt.Println("started")
	_, _ = io.ReadFull(os.Stdin, make([]byte, 1))
	for range 30_000 {
		recorder.Mark(nil, "tick", markers.String("text", strings.Repeat("x", 100)))
	}
	_ = rec.Stop()
	fmt.Println(rec.Dropped())
}

func TestPinnedLiveSessionIsWarnedOfAndAllCountsOfItsDropsAgree(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	in, out := started(t, u.command("chatty", u.store()))
	out.Scan()
	if _, warning := u.run("pin", "1"); !strings.Contains(warning, "session 1 is live") {
		t.Errorf("pin said %q", warning)
	}
	fmt.Fprintln(in)
	out.Scan()
	want, err := strconv.Atoi(out.Text())
	check(t, err)
	type counts struct {
		Dropped       int
		DroppedWrites int `json:"dropped_writes"`
	}
	got := []int{ask[counts](u, "postmortem", "--session", "1").Dropped, ask[counts](u, "info").DroppedWrites, ask[[]counts](u, "sessions")[0].Dropped}
	if want < 10_000 || got[0] != want || got[1] != want || got[2] != want {
		t.Errorf("the host dropped %d; postmortem, info and sessions say %v", want, got)
	}
	if _, warning := u.run("pin", "1"); !strings.Contains(warning, "of the budget") {
		t.Errorf("pin said %q", warning)
	}
}
