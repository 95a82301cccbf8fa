package index

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	bolt "go.etcd.io/bbolt"
)

const ample = 1 << 30

func every(ChunkNumber) bool { return true }

func none(ChunkNumber) bool { return false }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// entry returns an entry that depends only on its number.
func entry(n ChunkNumber) *Chunk {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	moment := func() int64 { return int64(random.Uint64()) }
	times := func() Range {
		a, b := moment(), moment()
		return []Range{NoTime(), {a, a}, {min(a, b), max(a, b)}, {math.MinInt64, math.MaxInt64}}[random.IntN(4)]
	}
	c := &Chunk{Number: n, Created: moment(), End: random.Uint32()}
	for i := range random.IntN(4) {
		c.Sessions = append(c.Sessions, Session{
			ID: SessionID(random.Uint64()), Header: []byte("header"), Ended: i%2 == 0, EndTime: moment(), Times: times(),
			Counts: Counts{Profiles: 1, Samples: random.Uint64(), Markers: 3, Counters: 4, Raw: 5}, Series: []SeriesID{SeriesID(i), 0},
		})
		c.Series = append(c.Series, bytes.Repeat([]byte{byte(n)}, 1+random.IntN(200)))
		c.Spans = append(c.Spans, Span{Offset: random.Uint32(), Kinds: KindSet(random.Uint64()), Times: times()})
	}
	return c
}

func entries(first, last ChunkNumber) (all []*Chunk) {
	for n := first; n <= last; n++ {
		all = append(all, entry(n))
	}
	return all
}

func filled(t *testing.T, last ChunkNumber) Index {
	t.Helper()
	x := At(filepath.Join(t.TempDir(), "index.db"))
	check(t, x.Update(entries(1, last), none, ample))
	return x
}

func wantEntries(t *testing.T, x Index, want func(ChunkNumber) bool, all ...*Chunk) {
	t.Helper()
	got, err := x.Load(want)
	check(t, err)
	for _, c := range all {
		if !reflect.DeepEqual(got[c.Number], c) {
			t.Fatalf("got %+v, want %+v", got[c.Number], c)
		}
	}
	if len(got) != len(all) {
		t.Fatalf("got %d entries, want %d", len(got), len(all))
	}
}

func TestEntriesAreStoredReplacedAndDropped(t *testing.T) {
	x := filled(t, 300)
	wantEntries(t, x, every, entries(1, 300)...)
	wantEntries(t, x, func(n ChunkNumber) bool { return n == 256 }, entry(256))

	grown := entry(7)
	grown.Number = 300
	check(t, x.Update([]*Chunk{grown}, func(n ChunkNumber) bool { return n < 290 }, ample))
	wantEntries(t, x, every, append(entries(290, 299), grown)...)
}

func TestMissingFileIsAnEmptyIndex(t *testing.T) {
	x := filled(t, 3)
	check(t, x.Remove())
	check(t, x.Remove())
	wantEntries(t, x, every)
	if _, err := os.Stat(x.path); !os.IsNotExist(err) {
		t.Errorf("Load made a file: %v", err)
	}
}

func TestHeldFileIsBusyAndNotDamaged(t *testing.T) {
	x := filled(t, 3)
	holder, err := bolt.Open(x.path, 0, nil)
	check(t, err)
	_, loadErr := x.Load(every)
	for _, err := range []error{loadErr, x.Update(entries(4, 4), none, ample)} {
		if !errors.Is(err, ErrBusy) || errors.Is(err, ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
	check(t, holder.Close())
	wantEntries(t, x, every, entries(1, 3)...)
}

func TestFullIndexStaysWithinItsLimitAndKeepsWhatItHad(t *testing.T) {
	limit := 16 * int64(os.Getpagesize())
	x := At(filepath.Join(t.TempDir(), "index.db"))
	var last ChunkNumber
	for ; last < 5000; last += 10 {
		err := x.Update(entries(last+1, last+10), none, limit)
		if errors.Is(err, ErrFull) {
			break
		}
		check(t, err)
	}
	stat, err := os.Stat(x.path)
	check(t, err)
	if last == 0 || stat.Size() > limit {
		t.Errorf("%d entries take %d of %d bytes", last, stat.Size(), limit)
	}
	wantEntries(t, x, every, entries(1, last)...)
}
