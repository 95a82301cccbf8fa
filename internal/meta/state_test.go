package meta

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, dir string) *State {
	t.Helper()
	s, err := Read(dir)
	check(t, err)
	return s
}

func fullState() State {
	s := State{
		StoreID: [16]byte{1, 15: 2}, MaxBytes: 1 << 40, MaxAge: time.Hour,
		Floors:        map[uint32]Floor{3: {End: 400, Blocks: 5}, 9: {End: 200, Blocks: 1}},
		EvictedChunks: 6, EvictedBlocks: 7, EvictedBytes: 8, DroppedWrites: 9, LastSession: 10,
		unknown: []byte("from a later release"),
	}
	s.Present.Add(3)
	s.Present.Add(9)
	s.Retired.Add(2)
	s.Pinned.Add(4)
	s.Pruned.Add(5)
	s.AddDropped(4, 11)
	return s
}

func TestUpdateKeepsEveryOtherFieldEvenUnknownOnes(t *testing.T) {
	dir, want := t.TempDir(), fullState()
	check(t, Create(dir, want))
	check(t, Create(dir, State{}))
	check(t, Update(dir, nextSession))
	want.LastSession++
	if got := read(t, dir); !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v, want %+v", *got, want)
	}
}

func TestEveryBitFlipAndCutIsRefused(t *testing.T) {
	s := fullState()
	sound := s.encode()
	for bit := range 8 * len(sound) {
		want := ErrDamaged
		if bit/8 < len(magic) {
			want = ErrForeign
		}
		flipped := slices.Clone(sound)
		flipped[bit/8] ^= 1 << (bit % 8)
		for _, b := range [][]byte{flipped, sound[:bit/8]} {
			if _, err := decode(b); !errors.Is(err, want) {
				t.Fatalf("at bit %d: got %v, want %v", bit, err, want)
			}
		}
	}
}

func TestDamagedFileIsNotReplaced(t *testing.T) {
	dir := t.TempDir()
	path, damaged := filepath.Join(dir, Name), magic+"garbage"
	check(t, os.WriteFile(path, []byte(damaged), 0o600))
	for _, err := range []error{Create(dir, State{}), Update(dir, nextSession)} {
		if !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
	if got, err := os.ReadFile(path); string(got) != damaged {
		t.Errorf("the file holds %q, %v", got, err)
	}
}

func TestDropsAreKeptForTheSessionsThatDroppedLast(t *testing.T) {
	var s State
	for id := range uint64(2 * maxSessionDrops) {
		s.AddDropped(1, 1)
		s.AddDropped(id+2, 1)
	}
	if s.DroppedBy(1) != 2*maxSessionDrops || s.DroppedBy(2) != 0 || len(s.Drops) != maxSessionDrops || s.DroppedWrites != 4*maxSessionDrops {
		t.Errorf("got %+v", s)
	}
}
