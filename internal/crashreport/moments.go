package crashreport

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/model"
)

// Moments are a session's last moments, gathered from its markers and counters in the order of writing.
type Moments struct {
	End time.Time
	// Keep is how many log lines, and how many other markers, are remembered.
	Keep int

	logs, others []model.Marker
	stillOpen    map[int64]model.Marker // by the start of its request, until that ends
	fatal        *model.Marker          // the line of log.Fatal, after which others may log on for a moment
	rss, limit   float64
}

// AddMarker takes the next marker.
func (m *Moments) AddMarker(next model.Marker) {
	switch {
	case next.Type.Name() == conventions.StillOpenType:
		if m.stillOpen == nil {
			m.stillOpen = map[int64]model.Marker{}
		}
		id, _ := conventions.ParseIntervalID(text(&next, conventions.PartOf))
		m.stillOpen[id.Start] = next
	case next.Phase == markers.Start, next.Type.Name() == conventions.InputCutType:
	case next.Type.Name() == conventions.LogType:
		if text(&next, conventions.LogFatal) == "true" {
			m.fatal = new(next)
		}
		m.logs = append(m.logs[max(len(m.logs)-m.Keep+1, 0):], next)
	default:
		if next.Phase == markers.End {
			delete(m.stillOpen, next.Start.UnixNano())
		}
		m.others = append(m.others[max(len(m.others)-m.Keep+1, 0):], next)
	}
}

// AddCounter takes the next value of a counter.
func (m *Moments) AddCounter(name string, value float64) {
	switch name {
	case "rss":
		m.rss = value
	case "memory_limit":
		m.limit = value
	}
}

// Last returns the last markers and the last log lines. They are kept apart, so that a busy server's
// requests do not crowd out its log.
func (m *Moments) Last() []model.Marker { return slices.Concat(m.others, m.logs) }

// StillOpen returns the latest stack of each request that never ended, the oldest request's first.
func (m *Moments) StillOpen() (all []model.Marker) {
	for _, start := range slices.Sorted(maps.Keys(m.stillOpen)) {
		all = append(all, m.stillOpen[start])
	}
	return all
}

// StackOf returns where the request that began at a time was last seen, or nil.
func (m *Moments) StackOf(start time.Time) *model.Marker {
	if seen, ok := m.stillOpen[start.UnixNano()]; ok {
		return &seen
	}
	return nil
}

// stuck returns the stacks of the requests that had been waiting for a lock for long, oldest first.
func (m *Moments) stuck() (stacks []Stack) {
	for _, start := range slices.Sorted(maps.Keys(m.stillOpen)) {
		seen := m.stillOpen[start]
		if s := StackOf(seen.Stack); m.End.Sub(time.Unix(0, start)) >= time.Second && s.IsStuck() && s.Site() != nil {
			stacks = append(stacks, s)
		}
	}
	return stacks
}

// NearLimit reports whether a resident size is close enough to its limit to suggest an OOM kill.
func NearLimit(rss, limit int64) bool { return limit > 0 && float64(rss) >= 0.8*float64(limit) }

func (m *Moments) nearLimit() bool { return NearLimit(int64(m.rss), int64(m.limit)) }

// lastError returns the line of log.Fatal, or the last line if it is an error from just before the end.
func (m *Moments) lastError(within time.Duration) string {
	line := m.fatal
	if n := len(m.logs); line == nil && n > 0 && strings.HasPrefix(m.logs[n-1].Name, "ERROR") && m.End.Sub(m.logs[n-1].Start) <= within {
		line = &m.logs[n-1]
	}
	if line == nil {
		return ""
	}
	for _, key := range []string{"err", conventions.Error} {
		if cause := text(line, key); cause != "" {
			return text(line, "msg") + ": " + cause
		}
	}
	return text(line, "msg")
}

func text(m *model.Marker, key string) string {
	if i := slices.IndexFunc(m.Attrs, func(a markers.Attr) bool { return a.Key == key }); i >= 0 {
		return m.Attrs[i].Value.String()
	}
	return ""
}
