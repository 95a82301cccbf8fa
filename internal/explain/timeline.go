package explain

import (
	"cmp"
	"slices"
	"time"
)

// maxStretches bounds a timeline. A goroutine can change its state a million times a second.
const maxStretches = 1000

// A Stretch is some time that a goroutine spent in one way.
type Stretch struct {
	State    State
	Text     string
	From, To time.Duration // since the interval began
}

type stretch struct {
	span
	part *Part
}

// anyRunning stands for all running on a timeline, since CPU samples are too rare to say where it ran when.
var anyRunning = &Part{State: running.state, Doing: running.doing}

// timeline returns the stretches in order. If they are too many, it cuts the interval into equal
// steps, and gives each to what took most of it.
func (t *tally) timeline() (all []Stretch) {
	slices.SortFunc(t.stretches, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	if len(t.stretches) > maxStretches {
		t.stretches = dominant(t.stretches, t.window)
	}
	for _, s := range t.stretches {
		next := Stretch{s.part.State, s.part.describe(), time.Duration(s.from - t.window.from), time.Duration(s.to - t.window.from)}
		if last := len(all) - 1; last >= 0 && all[last].To == next.From && all[last].Text == next.Text {
			all[last].To = next.To
		} else if next.To > next.From {
			all = append(all, next)
		}
	}
	return all
}

// dominant takes stretches that are in order and apart.
func dominant(all []stretch, window span) (steps []stretch) {
	width := int64(window.length())/maxStretches + 1
	for from := window.from; from < window.to; from += width {
		step, spent := stretch{span: span{from, from + width}.within(window)}, map[*Part]time.Duration{}
		for len(all) > 0 && all[0].to <= from {
			all = all[1:]
		}
		for _, s := range all {
			if s.from >= step.to {
				break
			}
			if spent[s.part] += s.within(step.span).length(); spent[s.part] > spent[step.part] {
				step.part = s.part
			}
		}
		if step.part != nil {
			steps = append(steps, step)
		}
	}
	return steps
}
