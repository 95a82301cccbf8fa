package intake

import (
	"context"
	"errors"
	"testing"
)

func TestLargeRequestsTakeTurnsAndSmallOnesPass(t *testing.T) {
	t.Parallel()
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
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := unpack(abandoned, largeBytes+1); !errors.Is(err, ErrUnavailable) {
		t.Errorf("a second large request: %v", err)
	}
	first.End()
	_, err = unpack(t.Context(), largeBytes+1)
	check(t, err)
}
