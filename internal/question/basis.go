package question

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

var subjects = map[store.Subject]string{store.OfProfiles: "profiles", store.OfMarkers: "markers", store.OfCounters: "counter values"}

// WarnOfBasis tells src of the parts of an answer that come from summaries or are missing, and returns them.
func WarnOfBasis(ctx context.Context, src analysis.Source, of store.Subject) (analysis.Basis, error) {
	b, err := src.Basis(ctx, of)
	warnOf(src, of, b)
	return b, err
}

// WarnOfBasisOfAllKinds is WarnOfBasis for an answer that has every kind of profile unless one is selected.
func WarnOfBasisOfAllKinds(ctx context.Context, src analysis.Source, of store.Subject) (all analysis.Basis, _ error) {
	kinds := map[store.Kind]bool{src.Query.Kind: true}
	if of == store.OfProfiles && src.Query.Kind == "" && src.Query.Type == "" {
		for s := range src.View.Sessions(ctx, src.Using(store.Summaries{Use: store.WhereEvicted}).Query) { // Basis meets any error again
			for kind := range s.Types {
				kinds[kind] = kinds[kind] || s.EvictedRecords > 0
			}
		}
	}
	for kind, wanted := range kinds {
		if src.Query.Kind = kind; !wanted {
			continue
		}
		b, err := src.Basis(ctx, of)
		if err != nil {
			return all, err
		}
		all = analysis.Basis{
			Summarised: append(all.Summarised, b.Summarised...), Missing: append(all.Missing, b.Missing...),
			RoundedIn: append(all.RoundedIn, b.RoundedIn...), RoundedOut: append(all.RoundedOut, b.RoundedOut...),
		}
	}
	warnOf(src, of, all)
	return all, nil
}

func warnOf(src analysis.Source, of store.Subject, b analysis.Basis) {
	if len(b.Summarised) > 0 {
		widest := slices.MaxFunc(b.Summarised, func(a, b analysis.Stretch) int { return cmp.Compare(a.Width, b.Width) }).Width
		src.Warnf("the %s %s are evicted, so this rests on their summaries, of up to %s each%s",
			subjects[of], describeStretches(b.Summarised), term.Duration(atMostAllOf(b.Summarised, widest)), limitsOfSummaries(src.Query.Summaries, of, widest))
	}
	for _, s := range atEdges(b.RoundedIn, src.Query.Since) {
		src.Warnf("the window cuts a summary, so this has all the %s %s", subjects[of], s)
	}
	for _, s := range atEdges(b.RoundedOut, src.Query.Since) {
		src.Warnf("the window cuts a summary, so this lacks the evicted %s %s", subjects[of], s)
	}
	byCause := map[store.GapCause][]analysis.Stretch{}
	for _, gap := range b.Missing {
		byCause[gap.Cause.GapCause] = append(byCause[gap.Cause.GapCause], gap.Stretch)
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		src.Warnf("this lacks %s %s: %v", subjects[of], describeStretches(byCause[cause]), cause)
	}
}

// atMostAllOf cuts a width to the time that the stretches cover. The summary of a day may hold only minutes.
func atMostAllOf(all []analysis.Stretch, width time.Duration) time.Duration {
	if start, end := extentOf(all); end.After(start) {
		return min(width, end.Sub(start))
	}
	return width
}

func extentOf(all []analysis.Stretch) (start, end time.Time) {
	return slices.MinFunc(all, func(a, b analysis.Stretch) int { return a.Start.Compare(b.Start) }).Start,
		slices.MaxFunc(all, func(a, b analysis.Stretch) int { return a.End.Compare(b.End) }).End
}

func limitsOfSummaries(use store.Summaries, of store.Subject, widest time.Duration) string {
	switch {
	case use.Paths:
		return ", which have only the largest calls, and the rest as " + store.Remainder
	case of == store.OfMarkers:
		return ", whose percentiles are within 1%"
	case use.Step > 0 && use.Step%widest != 0:
		return ", spread evenly over the steps that they reach"
	}
	return ""
}

// atEdges describes the stretches at the start of a window, and those at its end.
func atEdges(all []analysis.Stretch, since time.Time) (texts []string) {
	for _, atStart := range []bool{true, false} {
		if some := slices.DeleteFunc(slices.Clone(all), func(s analysis.Stretch) bool { return s.Start.Before(since) != atStart }); len(some) > 0 {
			texts = append(texts, describeStretches(some))
		}
	}
	return texts
}

// describeStretches says whose they are, and when the first begins and the last ends.
func describeStretches(all []analysis.Stretch) string {
	var names []string
	for _, s := range all {
		names = append(names, cmp.Or(term.Clean(s.Name), "unknown sessions"))
	}
	start, end := extentOf(all)
	when := "from " + term.Time(start) + " to " + term.Time(end)
	if start.IsZero() {
		when = "from before " + term.Time(end)
	}
	return fmt.Sprintf("of %s %s", term.Some(slices.Compact(slices.Sorted(slices.Values(names))), 3), when)
}

// IsGone is in each warning of WarnOfGoneSessions.
const IsGone = " is gone: "

// WarnOfGoneSessions tells src of each session that it names, and that has no records left.
func WarnOfGoneSessions(ctx context.Context, src analysis.Source) error {
	for _, id := range src.Query.Sessions {
		if id == store.LastSession {
			continue
		}
		gone, err := src.View.Departure(ctx, id)
		if analysis.Failed(err) {
			return err
		} else if gone == nil {
			continue
		}
		src.Warnf("session %v%s%s", id, IsGone, DescribeDeparture(id, gone))
	}
	return nil
}

// DescribeDeparture says what became of a session, as in "it was pruned, and no summary of it is left".
func DescribeDeparture(id store.SessionID, gone *store.Departure) string {
	when, left := "", "no summary of it is left"
	if !gone.By.IsZero() {
		when = " by " + term.Time(gone.By)
	}
	if gone.Summary == id {
		left = "only its summary is left"
	} else if gone.Summary != 0 {
		left = fmt.Sprintf("its summary is merged with those of others, under session %v", gone.Summary)
	}
	return fmt.Sprintf("it was %s%s, and %s", gone.Cause, when, left)
}
