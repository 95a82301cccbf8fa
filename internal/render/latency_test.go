package render

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/analysis/events"
)

func TestARouteStaysOnItsRowInEightyColumns(t *testing.T) {
	stats := events.LatencyStats{Count: 1697, Rate: 9.44, P50: 21700 * time.Microsecond, P99: 123 * time.Millisecond, Max: 687 * time.Millisecond}
	line := events.LatencyLine{Label: "GET /cart/{id}/items", LatencyStats: stats, Points: make([]events.LatencyPoint, 40)}
	var text strings.Builder
	if err := (Screen{&text, 80}).Latency(&events.Latency{By: events.ByRoute, Lines: []events.LatencyLine{line}}); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`(?m)^1,697 .* GET /cart/{id}/items$`).MatchString(text.String()) {
		t.Errorf("got:\n%s", &text)
	}
}
