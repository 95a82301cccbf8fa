package selection

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// Those without a zone are read in the local one. Fractions of a second are optional.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly,
}

// ParseTime parses a moment, or an age before now. An empty text is the zero time.
func ParseTime(text string, now time.Time) (time.Time, error) {
	switch text = strings.TrimSpace(text); text {
	case "":
		return time.Time{}, nil
	case "now":
		return now, nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, strings.ToUpper(text), time.Local); err == nil {
			return t, nil
		}
	}
	if t, ok := lastTimeOfDay(text, now); ok {
		return t, nil
	}
	if age, err := ParseAge(text); err == nil {
		return now.Add(-age), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write 2026-01-31T14:00:00Z, 2026-01-31, 14:00, or an age such as 90m, 2h or 3d", text)
}

// lastTimeOfDay returns when the local clock last showed a time such as 14:00, which may be yesterday.
func lastTimeOfDay(text string, now time.Time) (time.Time, bool) {
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			year, month, day := now.Local().Date()
			on := func(day int) time.Time {
				return time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.Local)
			}
			if on(day).After(now) {
				day--
			}
			return on(day), true
		}
	}
	return time.Time{}, false
}

var (
	longUnit    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9.]+[dw]`) })
	splitNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9.] +[0-9.]`) }) // "1 5h" is not 15h
)

// ParseAge is time.ParseDuration with days and weeks, and without a sign.
func ParseAge(text string) (time.Duration, error) {
	inHours := longUnit().ReplaceAllStringFunc(strings.ReplaceAll(text, " ", ""), func(part string) string {
		n, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		if strings.HasSuffix(part, "w") {
			n *= 7
		}
		return strconv.FormatFloat(24*n, 'f', -1, 64) + "h"
	})
	age, err := time.ParseDuration(inHours)
	if err != nil || age < 0 || splitNumber().MatchString(text) {
		return 0, fmt.Errorf("%q is not a length of time; write a number and a unit, such as 90m, 12h or 30d", text)
	}
	return age, nil
}

// ParseSize parses a number of bytes, such as 64MiB or 1.5GB.
func ParseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	// The library drops commas, and would take 1,5GB for 15GB.
	if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size; write a number with no comma and a unit, such as 64MiB or 1.5GB", text)
	}
	return int64(n), nil
}
