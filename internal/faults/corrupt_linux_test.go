package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"testing"

	"github.com/profstore/profstore/store"
)

// corrupt damages a file in a random way, and says how.
func corrupt(t *testing.T, r *rand.Rand, path, other string) string {
	b, err := os.ReadFile(path)
	check(t, err)
	at := r.IntN(len(bytes.TrimRight(b, "\x00")))
	if r.IntN(4) == 0 { // headers are a small target, and matter most
		at = min(at/diskPage*diskPage+r.IntN(160), len(b)-1)
	}
	run := b[at:min(at+1+r.IntN(1<<r.IntN(13)), len(b))]
	how := []string{"flip", "flip", "flip", "zero", "ones", "garble", "shift", "swap", "cut", "empty", "remove"}[r.IntN(11)]
	switch how {
	case "flip":
		b[at] ^= 1 << r.IntN(8)
	case "zero":
		clear(run)
	case "ones":
		copy(run, bytes.Repeat([]byte{0xFF}, len(run)))
	case "garble":
		for i := range run {
			run[i] = byte(r.Uint32())
		}
	case "shift":
		copy(run, b[r.IntN(len(b)):])
	case "swap": // a write that went to the wrong file
		theirs, err := os.ReadFile(other)
		check(t, err)
		at = at / diskPage * diskPage
		copy(b[at:], theirs[min(at, len(theirs)):])
	case "cut":
		b = b[:at]
	case "empty":
		b = nil
	}
	if check(t, os.WriteFile(path, b, 0o600)); how == "remove" {
		check(t, os.Remove(path))
	}
	return fmt.Sprintf("%s of %s at %d", how, filepath.Base(path), at)
}

// blamed adds what was done to the store to a failure.
type blamed struct {
	*testing.T
	what string
}

func (b blamed) Fatalf(format string, args ...any) {
	b.Helper()
	b.T.Fatalf("%s: %s", b.what, fmt.Sprintf(format, args...))
}

func TestRandomCorruptionNeverGivesASilentWrongAnswer(t *testing.T) {
	sound, l, r := newStore(t, roomyBudget), newLedger(), seeded(4)
	startChild(t, &job{Dir: sound, Name: "api", Sessions: 99, Point: midAppend, Signal: syscall.SIGKILL, NeverTend: true}).wait(t, l)
	for _, name := range []string{"api", "web", "api"} {
		l.record(t, sound, name, 50)
	}
	want := l.wantWhole(t, sound)

	dir, rounds, hit := filepath.Join(t.TempDir(), "store"), scale(48, 6000), map[string]int{}
	for round := range rounds {
		replaceWithCopy(t, dir, sound)
		chunks, indexPath := chunkFiles(t, dir), filepath.Join(dir, "index.db")
		target := []string{"chunk", "chunk with no index", "index", "chunk", "chunk with no index", "index", "chunk", "meta"}[round%8]
		path := chunks[r.IntN(len(chunks))]
		switch target {
		case "chunk with no index":
			check(t, os.Remove(indexPath))
		case "index":
			path = indexPath
		case "meta":
			path = filepath.Join(dir, "meta")
		}
		b := blamed{t, fmt.Sprintf("round %d, %s", round, corrupt(t, r, path, chunks[r.IntN(len(chunks))]))}

		got, err := read(reader(b, dir))
		check(b, err)
		damage := verify(b, dir)
		wantHonest(b, got, want, path, damage)
		wantHonestSums(b, dir, want)
		if target == "index" && len(got.warnings) > 0 {
			b.Fatalf("the index has changed an answer: %v", got.warnings)
		}
		if hit[target]++; len(damage) > 0 {
			hit["found by verify"]++
		}
		if len(got.records) < len(want.records) {
			hit["lost records"]++
		}

		// The store takes writes, and the writer mends all that is derived.
		after := l.clone()
		after.synced = map[store.SessionID]int{}
		after.dropUnsynced()
		after.record(b, dir, "api", 12)
		st := reader(b, dir)
		again, err := read(st)
		check(b, errors.Join(err, after.audit(st, again)))
		if len(again.records) < len(got.records)+12 && len(again.warnings) == 0 {
			b.Fatalf("the writer has lost records")
		}
		if damage := verify(b, dir); slices.ContainsFunc(damage, func(d store.Damage) bool { return d.Rebuildable || d.Path != path }) {
			b.Fatalf("the writer has left %+v", damage)
		}
	}
	t.Logf("%d corruptions: %v", rounds, hit)
}

// wantHonestSums checks the queries that use the index to skip the most.
func wantHonestSums(t failer, dir string, want *reading) {
	t.Helper()
	for _, seqs := range [][2]int{{0, 1000}, {20, 30}} {
		var total int64
		for k := range want.records {
			if k.seq%turns == cpuTurn && seqs[0] <= k.seq && k.seq < seqs[1] {
				for _, s := range k.profile().Samples {
					total += s.Values[0]
				}
			}
		}
		q := store.Query{Type: "cpu", Since: key{seq: seqs[0]}.time(), Until: key{seq: seqs[1]}.time()}
		tree, err := reader(t, dir).CallTree(context.Background(), q)
		if !errors.Is(err, store.ErrPartial) {
			if check(t, err); tree.Total != total {
				t.Fatalf("the total of %v is silently %d, and not %d", seqs, tree.Total, total)
			}
		}
	}
}

// wantHonest checks that whatever got lacks was in the damaged file, and that both the query and
// verify say so.
func wantHonest(t failer, got, want *reading, path string, damage []store.Damage) {
	t.Helper()
	for _, d := range damage {
		if d.Path != path {
			t.Fatalf("verify blames another file: %+v", d)
		}
	}
	for k, at := range want.records {
		switch {
		case got.records[k] == at:
		case filepath.Base(path) != fmt.Sprintf("%010d.chunk", at.Chunk()):
			t.Fatalf("%v is lost from another file", k)
		case got.warnings[k.query()] == nil:
			t.Fatalf("%v is lost, and the query does not say so", k)
		case len(damage) == 0:
			t.Fatalf("%v is lost, and verify does not say so", k)
		}
	}
	for k := range got.records {
		if want.records[k] == 0 {
			t.Fatalf("%v was never written", k)
		}
	}
	if got.warnings["sessions"] == nil && !reflect.DeepEqual(got.sessions, want.sessions) {
		t.Fatalf("the sessions have silently changed from %+v to %+v", want.sessions, got.sessions)
	}
}
