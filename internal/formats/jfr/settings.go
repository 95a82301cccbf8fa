package jfr

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

// settings say what a recording's samples mean. They hold until a later chunk changes them.
type settings struct {
	given  time.Duration // from outside the file, for one that has no interval
	period time.Duration // the JDK's, of execution samples

	// These are async-profiler's options.
	event          string
	interval, wall time.Duration
	hasInterval    bool
	withWall       bool // it sampled by the wall clock as well as by the event
}

// async-profiler records an interval of 0 for these.
const (
	defaultInterval     = 10 * time.Millisecond
	defaultWallInterval = 50 * time.Millisecond
)

// maxSettingBytes is more than any setting that is used has.
const maxSettingBytes = 1 << 10

// readSetting reads the events that describe the recording. The JDK pools their strings, which
// the library cannot read.
func (c *chunk) readSetting(id classID, body cursor) error {
	of := c.classes[id]
	if of == nil {
		return nil
	}
	text := func(field string) string {
		text := body.field(of, field).text(c.strings)
		return text[:min(len(text), maxSettingBytes)]
	}
	switch of.name {
	case "jdk.ActiveSetting":
		event := c.classes[classID(body.field(of, "id").number())]
		c.settings.set(event != nil && event.name == executionSample, text("name"), text("value"))
	case "jdk.JVMInformation":
		main, _, _ := strings.Cut(text("javaArguments"), " ")
		c.Program = strings.TrimSuffix(sys.BaseName(main), ".jar")
		c.pid = int64(body.field(of, "pid").number())
	}
	return nil
}

func (s *settings) set(ofExecutionSamples bool, name, value string) {
	switch {
	case name == "period" && ofExecutionSamples:
		d, _ := time.ParseDuration(strings.ReplaceAll(value, " ", ""))
		s.period = max(0, d)
	case name == "event" && value != "null":
		s.event = value
	case name == "interval":
		n, _ := strconv.ParseUint(value, 10, 63)
		s.interval, s.hasInterval = time.Duration(n), true
	case name == "wall":
		n, err := strconv.ParseUint(value, 10, 63)
		s.wall, s.withWall = time.Duration(n), err == nil
	}
}

func (s *settings) intervalOr(usual time.Duration) time.Duration {
	if s.hasInterval {
		return cmp.Or(s.interval, usual)
	}
	return cmp.Or(s.given, usual)
}

// execution returns what an execution sample in a state measures.
func (s *settings) execution(state string) samplingKey {
	switch {
	case s.event == "wall" || s.withWall && state != "STATE_DEFAULT":
		return s.wallClock()
	case s.event == "":
		return samplingKey{kind: store.CPU, count: "samples", amount: "cpu", unit: "nanoseconds", interval: cmp.Or(s.period, s.given)}
	case s.event == "cpu" || s.event == "itimer" || s.event == "ctimer" || s.event == "cpu-clock":
		return samplingKey{kind: store.CPU, count: "samples", amount: "cpu", unit: "nanoseconds", interval: s.intervalOr(defaultInterval)}
	}
	return samplingKey{kind: store.Kind(s.event), count: "samples"} // such as cache-misses
}

func (s *settings) wallClock() samplingKey {
	key := samplingKey{kind: store.Wall, amount: "wall", unit: "nanoseconds", interval: cmp.Or(s.wall, defaultWallInterval)}
	if s.event == "wall" { // otherwise the name "samples" is left to the event, and so stays unambiguous
		key.count, key.interval = "samples", cmp.Or(s.wall, s.intervalOr(defaultWallInterval))
	}
	return key
}
