package pprofconv

import (
	"bytes"
	"runtime/pprof"
	"slices"
	"sync"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/store"
)

// own is about this process.
var own = struct {
	sync.Mutex
	buildIDs BuildIDs
}{buildIDs: BuildIDs{}}

// Lookup takes this process's profile of a kind, as [pprof.Lookup] names it.
func Lookup(kind store.Kind) (*store.Profile, error) {
	var gzipped bytes.Buffer
	if err := pprof.Lookup(string(kind)).WriteTo(&gzipped, 0); err != nil {
		return nil, err
	}
	p, err := profile.Parse(&gzipped)
	if err != nil {
		return nil, err
	}
	out, frames := Header(p)
	out.Kind = kind
	own.Lock()
	own.buildIDs.Restore(out)
	own.Unlock()
	for i, l := range p.Location {
		l.ID = uint64(i)
	}
	stacks := Stacks{}
	for _, s := range p.Sample {
		var stack *store.Stack
		for _, l := range slices.Backward(s.Location) {
			stack = stacks.Push(stack, &frames[l.ID])
		}
		out.Samples = append(out.Samples, store.Sample{Stack: stack, Values: s.Value, Labels: Labels(s)})
	}
	return out, nil
}

// Stacks gives equal stacks one address, so that the store encodes each once.
type Stacks map[store.Stack]*store.Stack

// Push returns the stack that has frame on top of caller.
func (known Stacks) Push(caller *store.Stack, frame *store.Frame) *store.Stack {
	key := store.Stack{Frame: frame, Caller: caller}
	if known[key] == nil {
		known[key] = new(key)
	}
	return known[key]
}
