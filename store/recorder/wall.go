package recorder

import (
	"context"
	"time"

	"github.com/profstore/profstore/internal/sys"
	"github.com/profstore/profstore/store"
)

// sampleWallClock stores the stacks of all goroutines again and again. It uses the goroutine
// profile, since runtime.Stack stops the world for them all, and runtime.GoroutineProfile keeps only
// 32 frames. So goroutines with equal stacks and labels make one weighted sample.
func (r *Recorder) sampleWallClock(ctx context.Context) {
	sampling := &store.Sampling{
		Kind: store.Wall, Interval: r.opts.WallInterval,
		Types: []store.ValueType{{Name: "samples", Unit: "count"}, {Name: "wall", Unit: "nanoseconds"}},
	}
	stacks := knownStacks{}
	for pause, before := r.opts.WallInterval, time.Now(); sys.Sleep(ctx, pause) == nil; {
		start := time.Now()
		p, err := takeWithoutOwn(store.Goroutine)
		if err != nil {
			r.sink.writeProfile(nil, err)
			continue
		}
		if len(stacks) > maxKnownStacks {
			clear(stacks)
		}
		for _, s := range p.Samples {
			// A sample stands for all the time since the one before, so sampling less often changes no total.
			values := []int64{s.Values[0], s.Values[0] * int64(start.Sub(before))}
			sample := store.TimedSample{Sampling: sampling, Time: start, Stack: stacks.find(s.Stack), Values: values, Labels: s.Labels}
			r.sink.write(func(session *store.Session) error { return session.WriteSample(sample) })
		}
		cost := r.addOverhead(start)
		pause, before = max(r.opts.WallInterval, time.Duration(float64(cost)/r.opts.WallBudget))-cost, start
	}
}

const maxKnownStacks = 1 << 14

// knownStacks gives equal stacks from different profiles one address, by which the store knows them.
type knownStacks map[stackKey]*store.Stack

type stackKey struct {
	caller  *store.Stack
	address uint64
	inlined int
}

func (known knownStacks) find(s *store.Stack) *store.Stack {
	if s == nil {
		return nil
	}
	key := stackKey{known.find(s.Caller), s.Frame.Address, len(s.Frame.Lines)}
	if known[key] == nil {
		known[key] = &store.Stack{Frame: s.Frame, Caller: key.caller}
	}
	return known[key]
}
