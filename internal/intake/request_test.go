package intake

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/profstore/profstore/store"
)

func TestLargeRequestsTakeTurnsAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, largeRequestsTakeTurns)
}

func largeRequestsTakeTurns(t *testing.T) {
	f := newFixture(t)
	unpack := func(ctx context.Context, size int) (*Request, error) {
		r := f.Begin(ctx)
		_, err := r.Unpack(make([]byte, size))
		return r, err
	}
	first, err := unpack(t.Context(), largeBytes+1)
	check(t, err)
	_, err = unpack(t.Context(), largeBytes)
	check(t, err)
	gaveUp := false
	if _, err := unpack(WithTurn(t.Context(), time.Now().Add(time.Second), func() { gaveUp = true }), largeBytes+1); !errors.Is(err, ErrUnavailable) || !gaveUp {
		t.Errorf("a second large request: %v; it let small ones pass: %v", err, gaveUp)
	}
	first.End()
	_, err = unpack(t.Context(), largeBytes+1)
	check(t, err)
}

func TestAParserMayNotPassItsShareOfMemory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *Options, _ *store.Options) { o.MaxMemory = 6400 })
	r := f.Begin(t.Context())
	defer r.End()
	for _, step := range []struct {
		bytes int64
		large bool
		err   error
	}{{100, false, nil}, {1, true, nil}, {1499, true, nil}, {1, true, store.ErrTooLarge}} {
		if err := r.Reserve(step.bytes); !errors.Is(err, step.err) || r.hasLargeTurn != step.large {
			t.Errorf("at %d bytes: %v; it counts as large: %v", r.memory, err, r.hasLargeTurn)
		}
	}
}

func TestARetryThatOvertakesItsFirstAttemptCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		abandoned, hangUp := context.WithCancel(t.Context())
		first := f.Begin(abandoned)
		hangUp()
		time.Sleep(time.Second)
		f.accept("api", "", 1)
		check(t, f.commitIn(first, "api", "", 1))
		f.wantTotal(store.Query{}, 1)
	})
}
