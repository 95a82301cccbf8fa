package render

import (
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

func TestNoChangeInAShortHistorySaysHowLittleItRestsOn(t *testing.T) {
	for moments, doubted := range map[int]bool{10: true, 19: true, 20: false} {
		var searched analysis.Examined
		searched.Moments = moments
		verdict := ChangesVerdict(&analysis.Changes{}, searched, term.Time)
		if strings.Contains(verdict, "a step may be missed") != doubted {
			t.Errorf("with %d profiles: %s", moments, verdict)
		}
	}
}

func TestNoChangeInWideSummariesSaysWhatItCouldNotSee(t *testing.T) {
	var searched analysis.Examined
	searched.Moments, searched.BlindUntil = 100, time.Unix(1e9, 0)
	if verdict := ChangesVerdict(&analysis.Changes{}, searched, term.Time); !strings.Contains(verdict, "a step before "+term.Time(searched.BlindUntil)) {
		t.Error(verdict)
	}
}
