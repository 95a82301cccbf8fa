package intake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/store"
)

// A fixture is a Service on a store of its own, which is verified at the end.
type fixture struct {
	*testing.T
	*Service
	st   *store.Store
	seed atomic.Uint64
}

func newFixture(t *testing.T, changes ...func(*Options, *store.Options)) *fixture {
	opts, storeOpts := Options{MaxBytes: 4 << 20, MaxSessions: 100, Timeout: time.Hour, Log: slog.New(slog.DiscardHandler)}, store.Options{}
	for _, change := range changes {
		change(&opts, &storeOpts)
	}
	st, err := store.Open(t.TempDir(), &storeOpts)
	check(t, err)
	f := &fixture{T: t, Service: New(st, opts), st: st}
	t.Cleanup(func() {
		closeErr := f.Close()
		found, err := st.Verify(context.Background())
		if err := errors.Join(closeErr, err, st.Close()); err != nil || len(found.Damage) > 0 {
			t.Errorf("at the end: %v, %v", err, found.Damage)
		}
	})
	return f
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// upload commits a profile whose samples each count 1, in functions whose names do not compress.
func (f *fixture) upload(name, pod string, samples int) error {
	return f.commitIn(f.Begin(f.Context()), name, pod, samples)
}

func (f *fixture) commitIn(r *Request, name, pod string, samples int) error {
	defer r.End()
	from, err := NewSender(Identity{Name: name, Labels: map[string]string{"pod": pod}})
	if err != nil {
		return err
	}
	p, random := &store.Profile{Kind: store.CPU, Time: time.Now(), Types: formats.Counted()}, rand.New(rand.NewPCG(f.seed.Add(1), 0))
	for range samples {
		frame := store.NewFrame(fmt.Sprintf("%x%x", random.Uint64(), random.Uint64()))
		p.Samples = append(p.Samples, store.Sample{Stack: store.NewStack(frame), Values: []int64{1}})
	}
	if err := r.Add(Upload{Content: formats.Content{Profile: p}, From: from}); err != nil {
		return err
	}
	return r.Commit()
}

func (f *fixture) accept(name, pod string, samples int) {
	f.Helper()
	check(f.T, f.upload(name, pod, samples))
}

func (f *fixture) sessions(q store.Query) (all []store.SessionInfo) {
	f.Helper()
	for s, err := range f.st.Sessions(f.Context(), q) {
		check(f.T, err)
		all = append(all, s)
	}
	return all
}

func (f *fixture) wantTotal(q store.Query, want int64) {
	f.Helper()
	tree, err := f.st.CallTree(f.Context(), q)
	if check(f.T, err); tree.Total != want {
		f.Errorf("the total is %d, want %d", tree.Total, want)
	}
}
