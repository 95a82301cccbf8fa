package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/chrome"
	"github.com/profstore/profstore/internal/formats/firefox"
	"github.com/profstore/profstore/internal/formats/folded"
	"github.com/profstore/profstore/internal/formats/gotrace"
	"github.com/profstore/profstore/internal/formats/jfr"
	"github.com/profstore/profstore/internal/formats/memray"
	"github.com/profstore/profstore/internal/formats/perf"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/internal/formats/speedscope"
	"github.com/profstore/profstore/internal/formats/v8"
	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

// A format is one kind of file that is read whole.
type format struct {
	recognise func(data []byte) bool
	parse     func(data []byte, from formats.Source) (formats.Content, error)
}

// known are tried in order, the vaguest last. Only parsing tells some legacy forms of pprof.
var known = []format{
	{jfr.Recognise, jfr.Parse},
	{chrome.Recognise, chrome.Parse},
	{firefox.Recognise, firefox.Parse},
	{speedscope.Recognise, speedscope.Parse},
	{v8.Recognise, v8.Parse},
	{gotrace.Recognise, gotrace.Parse},
	{pprof.Recognise, parsePprof},
	{memray.Recognise, memray.Parse},
	{isNearMiss, refuse},
	{isJSON, refuse},
	{perf.Recognise, perf.Parse},
	{folded.Recognise, folded.Parse},
	{func([]byte) bool { return true }, parsePprof},
}

// parse returns the content of a file, unchecked. kind, if given, overrides the file's own.
func parse(data []byte, from formats.Source, kind store.Kind) (formats.Content, error) {
	i := slices.IndexFunc(known, func(f format) bool { return f.recognise(data) })
	c, err := known[i].parse(data, from)
	switch {
	case errors.Is(err, pprof.ErrNotPprof):
		return refuse(data, from)
	case err != nil:
		return formats.Content{}, withLine(err, data)
	case c.Profile != nil:
		c.Profile.Time = cmp.Or(c.Profile.Time, from.Time)
	case c.IsEmpty() && len(c.Warnings) > 0:
		return formats.Content{}, fmt.Errorf("%w: %s", errNoEvents, strings.Join(c.Warnings, "; "))
	case c.IsEmpty():
		return formats.Content{}, errNoEvents
	}
	fillIn(&c, kind, from.Period)
	return c, nil
}

// fillIn applies what the user has said of a file.
func fillIn(c *formats.Content, kind store.Kind, period time.Duration) {
	if kind != "" {
		setKind(c.Timeline.Samples, kind)
	}
	if c.Profile != nil {
		c.Profile.Kind = cmp.Or(kind, c.Profile.Kind)
	}
	if period == 0 {
		return
	}
	if p := c.Profile; p != nil && p.Kind == store.CPU && p.Period <= 0 {
		p.PeriodType, p.Period = store.ValueType{Name: "cpu", Unit: "nanoseconds"}, int64(period)
	}
	for _, s := range c.Timeline.Samples {
		if s.Sampling != nil && s.Sampling.Kind == store.CPU && s.Sampling.Interval == 0 {
			s.Sampling.Interval = period
		}
	}
}

func setKind(samples []store.TimedSample, kind store.Kind) {
	counted := &store.Sampling{Types: formats.Counted()} // what nil stands for
	for i := range samples {
		samples[i].Sampling = cmp.Or(samples[i].Sampling, counted)
		samples[i].Sampling.Kind = kind
	}
}

var errNoEvents = errors.New("it holds no samples, markers or counters")

// checkContent returns why a store would refuse c, or nil.
func checkContent(c *formats.Content) error {
	if c.Profile != nil {
		return c.Profile.Check()
	}
	return c.Timeline.Check()
}

func parsePprof(data []byte, from formats.Source) (formats.Content, error) {
	p, err := pprof.Parse(data, from.Name)
	if err != nil {
		return formats.Content{}, err
	}
	c := formats.Content{Profile: p}
	if len(p.Mappings) > 0 && !strings.HasPrefix(p.Mappings[0].File, "[") {
		path := strings.TrimSuffix(p.Mappings[0].File, " (deleted)")
		c.Program = sys.BaseName(path)
	}
	return c, nil
}
