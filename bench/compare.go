package main

import (
	"fmt"
	"slices"
	"time"
)

// A contender does the job once, and returns how long that took.
type contender struct {
	name string
	run  func() (time.Duration, error)
}

// compare runs the contenders in turns, and prints how many times as long as the first
// each of the others takes.
func (e *env) compare(contenders ...contender) error {
	times := make([][]float64, len(contenders))
	for round := range e.rounds {
		for turn := range contenders {
			i := (turn + round) % len(contenders) // nobody is always first
			took, err := contenders[i].run()
			if err != nil {
				return fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			times[i] = append(times[i], float64(took))
		}
	}
	for i, c := range contenders {
		fmt.Printf("  %-28s %10v", c.name, roughly(time.Duration(median(times[i]))))
		if i > 0 {
			ratios := make([]float64, e.rounds)
			for round := range ratios {
				ratios[round] = times[i][round] / times[0][round]
			}
			fmt.Printf("  %.3gx as long [%.3g to %.3g]", median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
		fmt.Println()
	}
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// roughly rounds to three digits.
func roughly(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

// each returns the mean time of n calls.
func each(n int, call func() error) (time.Duration, error) {
	start := time.Now()
	for range n {
		if err := call(); err != nil {
			return 0, err
		}
	}
	return time.Since(start) / time.Duration(n), nil
}
