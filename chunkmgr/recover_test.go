package chunkmgr

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/testenv"
)

func TestCrashLoopHoldsLittleAndEvictsNothing(t *testing.T) {
	const runs = 50
	m := create(t, Limits{MaxBytes: 4 << 20})
	for range runs {
		check(t, m.Recover(allIntact))
		w, _ := live(t, m, 500)
		check(t, w.Put(500, oneBlock))
		die(t, w)
	}
	check(t, m.Recover(allIntact))
	used := testenv.DiskBytes(m.dir)
	if l := list(t, m); len(l.Chunks) != runs || l.Evicted != (Totals{}) || used > (runs+6)*pageSize {
		t.Errorf("%d chunks take %d bytes, with %+v evicted", len(l.Chunks), used, l.Evicted)
	}
	wantUntouched(t, m.dir, func() { check(t, m.Recover(allIntact)) })
}

func TestRecoverRemovesWhatDeadWritersLeftHalfDone(t *testing.T) {
	m := create(t, roomy)
	retired := parked(t, m, 10)
	check(t, m.update(func(s *meta.State) error {
		retire(s, retired) // and died before the unlink
		return nil
	}))
	w, used := live(t, m, 10)
	w.orderSpare(minStep, false)
	die(t, w)
	_, neighbours := live(t, m, 10)
	writeFile(t, m.path(neighbours+1), "") // and died before the header

	check(t, m.Recover(allIntact))
	wantChunks(t, m, used, neighbours)
	files, err := os.ReadDir(filepath.Join(m.dir, chunksDir))
	check(t, err)
	if evicted := list(t, m).Evicted; len(files) != 2 || evicted != (Totals{}) {
		t.Errorf("left %v, and counted %+v as evicted", files, evicted)
	}
}

func TestRecoverBesideRotatingWritersTakesNothingOfTheirs(t *testing.T) {
	m := create(t, Limits{MaxBytes: 16 << 20})
	const rotations = 60
	done := make(chan error)
	go func() {
		w := m.NewWriter(0)
		for range rotations {
			if err := w.Rotate(10, oneBlock); err != nil {
				t.Error(err)
			}
		}
		done <- w.Close()
	}()
	for neighbour := open(t, m.dir, nil); ; {
		if err := neighbour.Recover(allIntact); err != nil {
			t.Error(err)
		}
		select {
		case err := <-done:
			check(t, err)
			chunks := list(t, neighbour).Chunks
			for _, c := range chunks {
				if c.State == Crashed || c.Damage != nil || c.Synced.Blocks != 1 {
					t.Errorf("chunk %d is %v with %+v synced: %v", c.Number, c.State, c.Synced, c.Damage)
				}
			}
			if len(chunks) != rotations {
				t.Errorf("%d of %d chunks are left", len(chunks), rotations)
			}
			return
		default:
		}
	}
}
