package explain

import (
	"slices"
	"testing"
)

func TestABusyTimelineKeepsWhatTookMostOfEachStep(t *testing.T) {
	sleep := &Part{State: Sleep, Doing: "sleeping"}
	busy := &tally{history: &history{window: span{0, 999_999}}}
	for from := int64(0); from < 800_000; from += 100 { // mostly asleep, then mostly running, then not traced
		awake := from + 10 + 80*(from/400_000)
		busy.stretches = append(busy.stretches, stretch{span{awake, from + 100}, sleep}, stretch{span{from, awake}, anyRunning})
	}
	want := []Stretch{{Sleep, "sleeping", 0, 400_000}, {Running, "running", 400_000, 800_000}}
	if got := busy.timeline(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
