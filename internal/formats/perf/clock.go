package perf

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/formats"
)

// A clock turns the times in a text, which mostly count from boot, into dates.
type clock struct {
	start time.Time // of the first sample, unless the text knows better

	deltas  bool          // each time counts from the line before, as with --deltatime
	elapsed time.Duration // their sum

	epoch time.Time     // when the clock was at zero, if the header says
	began time.Duration // the clock when the header said so

	first time.Duration // the reading at start
	isSet bool
}

// read returns the reading that a line's time stands for.
func (c *clock) read(printed time.Duration) time.Duration {
	if !c.deltas {
		return printed
	}
	c.elapsed += printed
	return c.elapsed
}

// comment looks for "# reference time: DATE TIME = WALL (TOD) = CLOCK (monotonic)", which a
// recording with --clockid has. The header's other dates have no zone.
func (c *clock) comment(line []byte) {
	if parts := bytes.SplitN(line, []byte(" = "), 3); len(parts) == 3 && bytes.HasPrefix(line, []byte("# reference time:")) {
		wallText, _ := firstWord(parts[1])
		clockText, _ := firstWord(parts[2])
		wall, hasWall := parseSeconds(wallText)
		if clock, hasClock := parseSeconds(clockText); hasWall && hasClock {
			c.epoch, c.began = time.Unix(0, int64(wall-clock)), clock
		}
	}
}

// set ties the clock to the earliest of the first samples.
func (c *clock) set(samples []sample, timed bool) {
	if c.isSet {
		return
	}
	c.first, c.isSet = slices.MinFunc(samples, func(a, b sample) int { return cmp.Compare(a.clock, b.clock) }).clock, true
	switch {
	case timed && !c.epoch.IsZero() && c.first >= c.began: // and not with --reltime
		c.start = c.epoch.Add(c.first)
	case timed && formats.IsDate(time.Unix(0, int64(c.first))): // --clockid realtime
		c.start = time.Unix(0, int64(c.first))
	}
}

func (c *clock) date(reading time.Duration) time.Time { return c.start.Add(reading - c.first) }

// areDeltas reports whether the times at the start of a text are those of --deltatime. Nothing says
// so, but perf prints in order of time, and deltas fall about as often as they rise.
func areDeltas(times []time.Duration) bool {
	falls := 0
	for i := 1; i < len(times); i++ {
		if times[i] < times[i-1] {
			falls++
		}
	}
	if len(times) < 3 || times[0] != 0 { // only the start of a text shows that there was no time before it
		return len(times) >= 20 && 4*falls >= len(times) && slices.Max(times) < 8*slices.Min(times)+time.Minute && slices.Min(times) < time.Second
	}
	steady := times[1] > 0 && slices.Min(times[1:]) == slices.Max(times[1:])
	return steady || falls > 0 && 10*falls >= len(times)
}
