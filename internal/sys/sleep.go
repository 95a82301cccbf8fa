package sys

import (
	"context"
	"time"
)

// Sleep waits until d has passed or ctx has ended, and returns the error of ctx.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
