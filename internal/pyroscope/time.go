package pyroscope

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/selection"
)

// ParseTime reads a Unix time, whose length gives its unit, a date as YYYYMMDD, now or now-1h.
func ParseTime(text string, now time.Time) (time.Time, error) {
	if rest, relative := strings.CutPrefix(text, "now"); relative {
		ago, isPast := strings.CutPrefix(rest, "-")
		if age, err := selection.ParseAge(ago); isPast && err == nil || rest == "" {
			return now.Add(-age), nil
		}
	}
	if date, err := time.Parse("20060102", text); err == nil {
		return date, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	switch {
	case err == nil && len(text) <= 10:
		return time.Unix(int64(n), 0), nil
	case err == nil && len(text) == 13:
		return time.UnixMilli(int64(n)), nil
	case err == nil && len(text) == 16:
		return time.UnixMicro(int64(n)), nil
	case err == nil && len(text) == 19:
		return time.Unix(0, int64(n)), nil
	}
	return time.Time{}, fmt.Errorf("%.100q: write a Unix time in s, ms, µs or ns, a date as YYYYMMDD, now or now-1h", text)
}
