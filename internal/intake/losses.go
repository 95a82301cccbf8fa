package intake

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
)

const (
	// Clients send the same fault with each upload, so one service's is logged at most this often.
	lossLogInterval = time.Minute
	maxLoggedLosses = 256 // in that time
)

// losses logs and counts what is left out of accepted uploads, since no SDK reads the body of a 200.
type losses struct {
	uploads atomic.Uint64

	mu     sync.Mutex
	logged map[lossKey]bool
	since  time.Time
}

type lossKey struct{ service, sort string }

func (l *losses) report(log *slog.Logger, service string, warnings []string) {
	if len(warnings) == 0 {
		return
	}
	l.uploads.Add(1)
	for _, warning := range warnings {
		level := slog.LevelDebug
		if l.isNew(lossKey{service, sortOf(warning)}) {
			level = slog.LevelWarn
		}
		log.Log(context.Background(), level, "part of an upload was left out", "name", service, "reason", warning)
	}
}

// sortOf drops what varies between warnings of one sort: numbers, and an example in brackets.
func sortOf(warning string) string {
	warning, _, _ = strings.Cut(warning, "(")
	return strings.Join(strings.FieldsFunc(warning, unicode.IsDigit), "")
}

func (l *losses) isNew(key lossKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > lossLogInterval {
		l.logged, l.since = map[lossKey]bool{}, time.Now()
	}
	if l.logged[key] || len(l.logged) == maxLoggedLosses {
		return false
	}
	l.logged[key] = true
	return true
}
