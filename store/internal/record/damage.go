package record

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/store/model"
)

// A DamageLog collects what a query could not read.
type DamageLog struct {
	first []error // one for each of the first few files, since damage comes in runs
	Files map[string]bool
	Each  func(*chunkmgr.DamageError) // if set, it is told of all

	evicted bool // records went that other answers of the same view have
}

const maxDamageShown = 5

// Add logs one damaged place.
func (l *DamageLog) Add(damage *chunkmgr.DamageError) {
	if l.Each != nil {
		l.Each(damage)
	}
	if l.Files[damage.Path] {
		return
	}
	if l.Files == nil {
		l.Files = map[string]bool{}
	}
	if l.Files[damage.Path] = true; len(l.first) < maxDamageShown {
		l.first = append(l.first, damage)
	}
}

// AddEviction notes that a chunk of a view was evicted before it could be read.
func (l *DamageLog) AddEviction() { l.evicted = true }

// Absorb logs err if it is damage and drops it if it is eviction, which is an
// ordinary outcome of reading. It returns any other error.
func (l *DamageLog) Absorb(err error) error {
	if damage, ok := errors.AsType[*chunkmgr.DamageError](err); ok {
		l.Add(damage)
		return nil
	}
	if errors.Is(err, model.ErrEvicted) || errors.Is(err, chunkmgr.ErrNoChunk) {
		return nil
	}
	return err
}

// Err returns nil, or an error that matches ErrPartial, and ErrDamaged or ErrEvicted.
func (l *DamageLog) Err() error {
	if len(l.first) == 0 && !l.evicted {
		return nil
	}
	causes := slices.Clip(l.first)
	if more := len(l.Files) - len(causes); more > 0 {
		causes = append(causes, fmt.Errorf("and %d more files", more))
	}
	if l.evicted {
		causes = append(causes, fmt.Errorf("some records were %w while they were being read", model.ErrEvicted))
	}
	return fmt.Errorf("%w: %w", model.ErrPartial, errors.Join(causes...))
}

// Clone returns a log that starts with what l has.
func (l *DamageLog) Clone() DamageLog {
	return DamageLog{first: slices.Clone(l.first), Files: maps.Clone(l.Files), Each: l.Each, evicted: l.evicted}
}

// Merge logs what other has.
func (l *DamageLog) Merge(other *DamageLog) {
	l.evicted = l.evicted || other.evicted
	for _, damage := range other.first {
		_ = l.Absorb(damage) // it is all damage
	}
}
