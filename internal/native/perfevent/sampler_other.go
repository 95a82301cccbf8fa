//go:build !linux

package perfevent

import (
	"errors"
	"time"
)

// A Sampler exists only on Linux.
type Sampler struct{}

// NewSampler fails.
func NewSampler(time.Duration) (*Sampler, error) { return nil, errors.New("they need Linux") }

// Now returns 0.
func Now() time.Duration { return 0 }

// Ready never receives.
func (*Sampler) Ready() <-chan struct{} { return nil }

// Take returns nothing.
func (*Sampler) Take() []Record { return nil }

// Stop does nothing.
func (*Sampler) Stop() {}
