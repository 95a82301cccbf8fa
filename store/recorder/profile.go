package recorder

import (
	"bytes"
	"runtime/pprof"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profstore/profstore/internal/pprofconv"
	"github.com/profstore/profstore/store"
)

// parseProfile reads a profile that the runtime wrote.
func parseProfile(gzipped []byte, kind store.Kind) (*store.Profile, error) {
	p, err := profile.ParseData(gzipped)
	if err != nil {
		return nil, err
	}
	out, frames := pprofconv.Header(p)
	out.Kind = kind
	for i, l := range p.Location {
		l.ID = uint64(i)
	}
	stacks := stackSet{}
	for _, s := range p.Sample {
		var stack *store.Stack
		for _, l := range slices.Backward(s.Location) {
			stack = stacks.push(stack, &frames[l.ID])
		}
		out.Samples = append(out.Samples, store.Sample{Stack: stack, Values: s.Value, Labels: pprofconv.Labels(s)})
	}
	return out, nil
}

// A stackSet gives equal stacks one address, so that the store encodes each once.
type stackSet map[store.Stack]*store.Stack

func (set stackSet) push(caller *store.Stack, frame *store.Frame) *store.Stack {
	key := store.Stack{Frame: frame, Caller: caller}
	if set[key] == nil {
		set[key] = new(key)
	}
	return set[key]
}

// takeProfile returns the runtime's profile of a kind other than CPU.
func takeProfile(kind store.Kind) (*store.Profile, error) {
	var gzipped bytes.Buffer
	if err := pprof.Lookup(string(kind)).WriteTo(&gzipped, 0); err != nil {
		return nil, err
	}
	return parseProfile(gzipped.Bytes(), kind)
}

// writeProfile stores a profile, unless it is empty or could not be taken.
func (s *sink) writeProfile(p *store.Profile, err error) {
	if err != nil {
		s.dropped.Add(1)
		s.report(err)
	} else if len(p.Samples) > 0 {
		s.write(func(session *store.Session) error {
			_, err := session.WriteProfile(p)
			return err
		})
	}
}
