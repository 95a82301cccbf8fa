package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/profstore/profstore/store"
)

// crashCounts are the store's crashes, by name and cause, as counters.
type crashCounts map[crashKind]*crashCount

type crashKind struct {
	name  string
	cause store.Cause
}

type crashCount struct {
	// total never falls, though stored does when sessions are pruned or expire. Prometheus would take
	// that for a restart, and count the rest again.
	total, stored int
	last          time.Time
}

func (counts crashCounts) update(ctx context.Context, st *store.Store) error {
	stored := map[crashKind]int{}
	for e, err := range st.Endings(ctx, store.Query{}) {
		if err != nil && !errors.Is(err, store.ErrPartial) {
			return err
		} else if !e.IsCrash() {
			continue
		}
		kind := crashKind{strings.ToValidUTF8(e.Name, "\uFFFD"), e.Cause}
		if stored[kind] += e.Count; counts[kind] == nil {
			counts[kind] = &crashCount{}
		}
		if e.Last.After(counts[kind].last) {
			counts[kind].last = e.Last
		}
	}
	for kind, c := range counts {
		c.total, c.stored = c.total+max(stored[kind]-c.stored, 0), stored[kind]
	}
	return nil
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (counts crashCounts) write(e *exposition) {
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b crashKind) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.cause, b.cause)) })
	family := func(name, sort, help string, value func(*crashCount) int64) {
		e.family(name, sort, help)
		for _, kind := range kinds {
			fmt.Fprintf(e, "%s{name=\"%s\",cause=\"%s\"} %d\n", name, labelEscaper.Replace(kind.name), labelEscaper.Replace(string(kind.cause)), value(counts[kind]))
		}
	}
	family("profstore_crashes_total", "counter", "Crashes of the programs that record into the store.", func(c *crashCount) int64 { return int64(c.total) })
	family("profstore_last_crash_timestamp_seconds", "gauge", "When the latest of them happened, as a Unix time.", func(c *crashCount) int64 { return c.last.Unix() })
}
