package recorder

import (
	"slices"
	"testing"
	"time"
)

// looksIn returns the seconds at which a watch looks, in so many of them.
func looksIn(seconds int, took time.Duration, state func(second int) (goroutines int, routes []string, overdue bool)) (looks []int) {
	start := time.Now()
	w := newHangWatch(10, start)
	for second := range seconds {
		now := start.Add(time.Duration(second) * time.Second)
		if goroutines, routes, overdue := state(second); w.observe(now, goroutines, routes, overdue) {
			w.looked(now, took)
			looks = append(looks, second)
		}
	}
	return looks
}

func TestLongPollsCostFewLooksAndHideNoHang(t *testing.T) {
	polling := func(second int) (int, []string, bool) {
		if second == 100 {
			return 10, []string{"poll", "pay"}, true
		}
		return 10, []string{"poll"}, true
	}
	if got, want := looksIn(105, time.Millisecond, polling), []int{0, 1, 3, 7, 15, 31, 61, 91, 100, 101, 103}; !slices.Equal(got, want) {
		t.Errorf("it looked at %v, want %v", got, want)
	}
	if got, want := looksIn(105, 400*time.Millisecond, polling), []int{0, 80, 100}; !slices.Equal(got, want) {
		t.Errorf("when that was costly it looked at %v, want %v", got, want)
	}
}

func TestALeakOfGoroutinesCostsAFewLooksAndASawtoothOne(t *testing.T) {
	leak := func(second int) (int, []string, bool) { return 10 + 100*second, nil, false }
	if got, want := looksIn(50, time.Millisecond, leak), []int{1, 2, 4, 7, 11, 17, 26, 40}; !slices.Equal(got, want) {
		t.Errorf("it looked at %v, want %v", got, want)
	}
	sawtooth := func(second int) (int, []string, bool) { return 10 + 500*(second%2), nil, false }
	if got := looksIn(50, time.Millisecond, sawtooth); len(got) != 1 {
		t.Errorf("it looked at %v", got)
	}
}
