package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDemoShowsWhatACrashedRunWasDoingInAStoreOfItsOwn(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	config := filepath.Join(u.home, "config", "profstore")
	check(t, os.MkdirAll(config, 0o700))
	check(t, os.WriteFile(filepath.Join(config, "config.yaml"), []byte("store: "+u.store()+"\nname: mine\n"), 0o600))

	if shown, _ := u.run("demo"); !strings.Contains(shown, "matchCoupons") || !strings.Contains(shown, "Never finished") ||
		!strings.Contains(shown, "waiting for a mutex in shop.(*Prices).Get, released by shop.(*Prices).Reload") {
		t.Errorf("the demo printed:\n%s", shown)
	}
	if _, err := os.Stat(u.store()); err == nil {
		t.Error("the demo created the user's own store")
	}
	made, err := filepath.Glob(filepath.Join(u.home, "profstore-demo-*"))
	if check(t, err); len(made) != 1 {
		t.Fatalf("the demo left %v", made)
	}
	sessions := ask[[]sessionAnswer](newUser(t), "sessions", "--store", made[0])
	if len(sessions) < 2 || sessions[0].Status != "crashed" || sessions[len(sessions)-1].Status != "closed" {
		t.Errorf("got %+v, want a crashed session and a later one", sessions)
	}
}
