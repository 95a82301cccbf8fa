package question

import (
	"context"
	"errors"
	"time"

	"github.com/profstore/profstore/store"
)

// The search for a window that holds a listing's latest events is bounded, since with a rare filter none does.
const (
	maxProbeEvents = 20_000 // in one window, beyond the limit itself
	maxProbes      = 48
)

var errCrowded = errors.New("the window holds too many events")

// A scanner adds the events of a source to a list, and calls count for each that it reads. It returns the
// time of the latest that it could not judge without what came before the window.
type scanner[T any] func(src Source, list *byTime[T], count func() error) (doubt time.Time)

// listLatest lists the events that scan finds, starting from an empty list. With a limit it looks for a
// window at the end that holds just enough, so that its work does not grow with the store.
// It tells of evicted events, unless they are older than all that it lists.
func listLatest[T any](ctx context.Context, src Source, of store.Subject, list byTime[T], scan scanner[T]) error {
	if list.Limit > 0 {
		if found, err := probeLatest(ctx, src, list, scan); err != nil {
			return err
		} else if found != nil {
			return found.finish()
		}
	}
	if !list.Follow {
		if _, err := WarnOfBasis(ctx, src.Source, of); err != nil {
			return err
		}
	}
	scan(src, &list, func() error { return nil })
	return list.finish()
}

// probeLatest widens a window until it holds enough events, and halves the difference once it holds too
// many. It returns nil if it finds none that does.
func probeLatest[T any](ctx context.Context, src Source, empty byTime[T], scan scanner[T]) (*byTime[T], error) {
	eventType := src.Query.Type
	src.Query.Type = "" // sessions are selected by the types of their values
	from, to, err := src.Extent(ctx)
	if err == nil {
		src.Source, err = src.WithLastResolved(ctx)
	}
	src.Query.Type = eventType
	if err != nil || !to.After(from) {
		return nil, err
	}
	whole := to.Sub(from)
	var sparse, crowded time.Duration // the widest window with too few, and the narrowest with too many
	for range maxProbes {
		width := min(max(4*min(sparse, whole/4+1), time.Millisecond), whole)
		if crowded > 0 {
			width = sparse + (crowded-sparse)/2
		}
		if width == sparse || width < 0 {
			break
		}
		list, events := empty, 0
		src.Query.Since = to.Add(-width)
		doubt := scan(src, &list, func() error {
			if events++; events-maxProbeEvents > 2*empty.Limit {
				return errCrowded
			}
			return nil
		})
		switch list.trim(); {
		case errors.Is(list.read.Failure, errCrowded):
			crowded = width
		case list.read.Failure != nil || list.isFullAfter(src.Query.Since.Add(-1)) && list.isFullAfter(doubt):
			return &list, nil //nolint:nilerr // the list carries its failure
		case crowded > 0 && events > maxProbeEvents/2: // the filter is what keeps it short
			return nil, nil
		default:
			sparse = width
		}
	}
	return nil, nil
}

// isFullAfter reports whether a trimmed list has reached its limit with events after a time.
func (l *byTime[T]) isFullAfter(t time.Time) bool {
	return len(l.pending) == l.Limit && l.timeOf(&l.pending[0]).After(t)
}
