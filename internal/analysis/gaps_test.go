package analysis_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/store"
)

func TestSidesOfADiffKeepOutOfGapsThatCouldSkewThem(t *testing.T) {
	stretch := func(from, to int) analysis.Stretch {
		return analysis.Stretch{Name: "api", Start: at(from), End: at(to)}
	}
	missing := func(s analysis.Stretch, of store.SessionID) analysis.Basis {
		return analysis.Basis{Missing: []analysis.Gap{{Stretch: s, Session: of}}}
	}
	unknown := missing(analysis.Stretch{End: at(1000)}, 0)
	// The second session either follows the first, or joins it at 30 s. The window is from 10 s to 90 s.
	alone, together := newFixture(t, 0), newFixture(t, 0)
	alone.record("1", steady(0, 30, stacks{"f": 1})...)
	together.record("1", steady(0, 100, stacks{"f": 1})...)
	for _, f := range []fixture{alone, together} {
		f.record("1", steady(30, 100, stacks{"g": 1})...)
	}
	for name, c := range map[string]struct {
		basis           analysis.Basis
		how             analysis.Normalization
		alone, together string
	}{
		"a hole":                     {missing(stretch(20, 40), 1), analysis.ByDuration, "40 to 90", "40 to 90"},
		"a late hole":                {missing(stretch(70, 80), 1), analysis.ByDuration, "10 to 70", "10 to 70"},
		"a hole in totals as such":   {missing(stretch(20, 40), 1), analysis.Unscaled, "refused", "refused"},
		"whole sessions":             {missing(stretch(0, 95), 0), analysis.ByDuration, "10 to 90", "refused"},
		"sessions of unknown times":  {unknown, analysis.ByDuration, "10 to 90", "30 to 90"},
		"summaries that count whole": {analysis.Basis{RoundedIn: []analysis.Stretch{stretch(5, 20), stretch(80, 95)}}, analysis.ByDuration, "10 to 90", "5 to 95"},
		"summaries that do not":      {analysis.Basis{RoundedOut: []analysis.Stretch{stretch(0, 15), stretch(85, 99)}}, analysis.ByDuration, "10 to 90", "15 to 85"},
	} {
		for f, want := range map[fixture]string{alone: c.alone, together: c.together} {
			src := f.source(store.Query{Since: at(10), Until: at(90)})
			sides := [2]analysis.Source{src, src}
			err := analysis.EvenOut(t.Context(), &sides, [2]analysis.Basis{c.basis}, c.how)
			got := fmt.Sprint(sides[0].Query.Since.Unix()-at(0).Unix(), " to ", sides[0].Query.Until.Unix()-at(0).Unix())
			if errors.Is(err, analysis.ErrIncomplete) {
				got = "refused"
			} else {
				check(t, err)
			}
			if got != want || !sides[1].Query.Since.Equal(at(10)) {
				t.Errorf("%s, with sessions together %t: got %s, want %s", name, f == together, got, want)
			}
		}
	}
}
