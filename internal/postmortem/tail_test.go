package postmortem_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

func TestTheEndOfManyMarkersHasAnEarlyLogLineAndAnEarlyRequest(t *testing.T) {
	f := newFixture(t)
	_, err := f.st.SetLimits(store.Limits{MaxBytes: 64 << 20})
	check(t, err)
	log, err := markers.NewType(markers.Schema{Name: conventions.LogType})
	check(t, err)
	f.Begin(nil, "stuck")
	check(t, f.Mark(log, "ERROR"))
	for i := range 60_000 {
		check(t, f.Begin(nil, fmt.Sprint("job", i%10)).End())
	}
	r, text := f.postmortem()
	var names []string
	for _, m := range r.Markers {
		names = append(names, m.Name)
	}
	if got := strings.Join(names, " "); got != "ERROR job6 job7 job8 job9" || r.UnfinishedCount != 1 || r.Unfinished[0].Name != "stuck" {
		t.Errorf("got\n%s", text)
	}
}
