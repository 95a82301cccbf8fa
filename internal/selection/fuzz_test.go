package selection_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

func FuzzQuery(f *testing.F) {
	f.Add("session=3,last&name=api&label=env!~a.*&label=k%3Dv&status=crashed&since=2h&until=now&kind=cpu&focus=main")
	f.Add("since=2026-01-31T14:00:00%2B01:00&label=version=2&base-label=version!=2&base-session=1&base-since=1w")
	f.Fuzz(func(t *testing.T, query string) {
		var spec selection.Spec
		var base selection.Base
		if err := selection.ParseQuery(query, append(append(spec.Params(), spec.StackParams()...), base.Params()...)); err != nil {
			if !errors.As(err, new(selection.Error)) {
				t.Errorf("%v is not marked as a fault in what was asked", err)
			}
			return
		}
		for _, s := range []selection.Spec{spec, base.Of(spec)} {
			q, err := s.Query(now)
			if err != nil {
				continue
			}
			if !q.Until.IsZero() && q.Until.Before(q.Since) || len(q.Labels) != len(s.Labels) || len(q.Sessions) < len(s.Sessions) {
				t.Fatalf("%+v gave %+v", s, q)
			}
			for i, m := range q.Labels {
				if again, err := store.ParseMatcher(m.String()); err != nil || m.String() != s.Labels[i] || again.Key() != m.Key() {
					t.Errorf("%q came back as %q, %v", s.Labels[i], m, err)
				}
			}
		}
	})
}

func FuzzQuantities(f *testing.F) {
	for _, text := range []string{"2026-01-31T14:00:00.5+01:00", "2026-01-31 14:00", "1w 2.5d", "90m", "1.5GB", "64 MiB", "8EiB", "0.5%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if age, err := selection.ParseAge(text); err == nil {
			if again, err := selection.ParseAge(age.String()); err != nil || again != age || age < 0 {
				t.Errorf("the age %v came back as %v, %v", age, again, err)
			}
		}
		if size, err := selection.ParseSize(text); err == nil {
			if again, err := selection.ParseSize(fmt.Sprint(size)); size < 0 || size < 1<<53 && (err != nil || again != size) {
				t.Errorf("the size %d came back as %d, %v", size, again, err)
			}
		}
		if at, err := selection.ParseTime(text, now); err == nil && at.Year() > 0 && at.Year() < 9999 {
			if again, err := selection.ParseTime(at.UTC().Format(time.RFC3339Nano), now); err != nil || !again.Equal(at) {
				t.Errorf("the time %v came back as %v, %v", at, again, err)
			}
		}
	})
}
