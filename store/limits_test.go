package store_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profstore/profstore/store"
)

func TestEachStatedLimitIsTakenAndOneMoreIsRefusedByName(t *testing.T) {
	t.Parallel()
	st := newStore(t, 0)
	s := start(t, st, named("api"))
	session := func(opts store.SessionOptions) error { return errorOf(st.StartSession(opts)) }
	profile := func(change func(*store.Profile, *store.Sample)) error {
		p := cpuAt(0, 1)
		change(p, &p.Samples[0])
		return errorOf(s.WriteProfile(p))
	}
	for _, c := range []struct {
		limit int
		write func(n int) error
	}{
		{1 << 10, func(n int) error { return session(named(strings.Repeat("x", n))) }},
		{16 << 10, func(n int) error {
			return session(store.SessionOptions{Labels: map[string]string{"k": strings.Repeat("x", n-1)}})
		}},
		{256, func(n int) error {
			labels := map[string]string{}
			for i := range n {
				labels[fmt.Sprint(i)] = "x"
			}
			return session(store.SessionOptions{Labels: labels})
		}},
		{64, func(n int) error {
			return profile(func(p *store.Profile, s *store.Sample) {
				p.Types, s.Values = make([]store.ValueType, n), make([]int64, n)
			})
		}},
		{1 << 10, func(n int) error {
			return profile(func(_ *store.Profile, s *store.Sample) { s.Labels = make([]store.Label, n) })
		}},
		{1 << 12, func(n int) error {
			return profile(func(_ *store.Profile, s *store.Sample) { s.Stack.Frame.Lines = make([]store.Line, n) })
		}},
		{1 << 16, func(n int) error {
			return profile(func(_ *store.Profile, s *store.Sample) { s.Stack = stackOf(strings.Repeat("f;", n)) })
		}},
		{1 << 16, func(n int) error { return s.WriteSample(store.TimedSample{Stack: stackOf(strings.Repeat("f;", n))}) }},
	} {
		check(t, c.write(c.limit))
		wantError(t, c.write(c.limit+1), store.ErrTooLarge, fmt.Sprint(c.limit))
	}
	wantError(t, errorOf(s.Append(make([]byte, 512<<20))), store.ErrTooLarge, fmt.Sprint(512<<20))
	wantNoDamage(t, st.Dir())
}
