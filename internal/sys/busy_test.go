package sys

import (
	"errors"
	"io/fs"
	"testing"
	"time"
)

func TestRetryOutlastsOnlyAnErrorThatPasses(t *testing.T) {
	busy := errors.New("busy")
	for _, c := range []struct {
		results []error // the last one repeats
		want    error
		calls   int
	}{
		{[]error{busy, busy, nil}, nil, 3},
		{[]error{busy, fs.ErrNotExist, nil}, fs.ErrNotExist, 2},
		{[]error{busy}, busy, 4},
	} {
		calls := 0
		op := func() error {
			calls++
			return c.results[min(calls, len(c.results))-1]
		}
		if err := retry(op, func(err error) bool { return errors.Is(err, busy) }, 3*time.Millisecond); !errors.Is(err, c.want) || calls != c.calls {
			t.Errorf("%v: got %v after %d calls", c.results, err, calls)
		}
	}
}
