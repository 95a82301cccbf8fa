package testenv

import "time"

// CPUTime returns 0, which means not known.
func CPUTime() time.Duration { return 0 }

// LimitData does nothing.
func LimitData(uint64) {}
