package intake

import (
	"context"
	"errors"
	"time"
)

// maxAside is how many large requests may wait outside the caller's bound on requests.
const maxAside = 8

var errLargeBusy = errors.New("the server is busy with other large uploads; try again")

// A turn is the caller's leave for a request to run.
type turn struct {
	deadline time.Time
	giveUp   func()
}

type turnKey struct{}

// WithTurn is for a caller that bounds how many requests run at once. A large request that must wait
// for another then calls giveUp, so that small ones can pass, and waits until the deadline.
func WithTurn(ctx context.Context, deadline time.Time, giveUp func()) context.Context {
	return context.WithValue(ctx, turnKey{}, turn{deadline, giveUp})
}

// awaitLargeTurn goes on waiting if the client hangs up, since most never send an upload again.
func (r *Request) awaitLargeTurn() error {
	if r.hasLargeTurn {
		return nil
	}
	s := r.service
	t, ok := r.ctx.Value(turnKey{}).(turn)
	if !ok {
		t = turn{time.Now().Add(time.Minute), func() {}}
	}
	select {
	case s.largeTurn <- struct{}{}:
		r.hasLargeTurn = true
		return nil
	default:
	}
	for aside, timeout := s.aside, time.After(time.Until(t.deadline)); ; {
		select {
		case s.largeTurn <- struct{}{}:
			r.hasLargeTurn = true
			return nil
		case aside <- struct{}{}:
			defer func() { <-s.aside }()
			aside = nil
			t.giveUp()
		case <-timeout:
			return unavailable{errLargeBusy}
		}
	}
}
