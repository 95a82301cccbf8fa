package perf

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/formattest"
)

func TestAStreamGivesTheSameSamplesWhereverItIsCut(t *testing.T) {
	from := formats.Source{Time: formattest.Start}
	for _, head := range []string{"app 7/%[2]d 1.%06[1]d: 250 cpu-clock:", "app 7/%[2]d %[1]d cpu-clock:"} {
		var text string
		for i := range 40 {
			text += fmt.Sprintf(head+"\r\n\t            11b6 f%[2]d (/bin/app)\r\n\t           891f5 main (/bin/app)\r\n\r\n", i+1, 7+i%3)
		}
		whole, err := Parse([]byte(text), from)
		if err != nil || whole.Timeline.Len() != 40 {
			t.Fatalf("got %d samples and %v", whole.Timeline.Len(), err)
		}
		for size := 300; size < 450; size++ {
			var got []string
			parts := 0
			add := func(c formats.Content) { got, parts = append(got, formattest.Describe(&c.Timeline)...), parts+1 }
			last, err := stream(strings.NewReader(text), from, size, add)
			if add(last); err != nil || parts < 5 {
				t.Fatalf("got %d parts and %v", parts, err)
			}
			formattest.SameLines(t, got, formattest.Describe(&whole.Timeline))
		}
	}
}
