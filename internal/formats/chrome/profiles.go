package chrome

import (
	"fmt"
	"math"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/internal/formats/v8"
	"github.com/profstore/profstore/store"
)

// The names of the events that carry V8's CPU profiles.
const (
	profileHead  = "Profile"      // on the sampled thread
	profileChunk = "ProfileChunk" // on the sampler's
	wholeProfile = "CpuProfile"   // before Chrome 70
)

type profileKey struct {
	pid int64
	id  string
}

type profile struct {
	*v8.Profile
	first  *event
	thread *store.Thread
}

// readProfiles gathers the CPU profiles, and returns when the earliest began.
func (t *trace) readProfiles() (earliest float64, err error) {
	for _, e := range t.events {
		if err = t.readProfile(e); err == nil {
			err = formats.Within(len(t.profiles), formats.MaxProfiles, "CPU profiles")
		}
		if err != nil {
			return 0, e.blame(err)
		}
	}
	earliest = math.Inf(1)
	for _, p := range t.profiles {
		earliest = min(earliest, p.Start)
	}
	return earliest, nil
}

// wholeProfile returns the profile that an event has in one piece, or nil.
func (e *event) wholeProfile() []byte {
	if e.name != wholeProfile || !e.isInstant() {
		return nil
	}
	return rawjson.Member(rawjson.Member(e.args, "data"), "cpuProfile")
}

func (t *trace) readProfile(e *event) error {
	if object := e.wholeProfile(); object != nil {
		p, err := t.v8.Whole(object)
		t.profiles = append(t.profiles, &profile{p, e, e.thread})
		return err
	}
	if e.phase != 'P' {
		return nil
	}
	key, data := profileKey{e.thread.PID, e.id}, rawjson.Member(e.args, "data")
	p := t.chunked[key]
	headless := p == nil
	if p == nil || e.name == profileHead && p.first.name == profileHead { // an ID may be used again
		p = &profile{t.v8.Chunked(), e, e.thread}
		t.chunked[key], t.profiles = p, append(t.profiles, p)
	}
	if e.name == profileHead {
		p.first, p.thread, p.Start = e, e.thread, e.ts
		// startTime is a little more exact, unless V8's clock is not the trace's.
		if start, ok := rawjson.Float(rawjson.Member(data, "startTime")); ok && math.Abs(start-e.ts) < 1e6 {
			p.Start = start
		}
	}
	err := p.AddChunk(data)
	if headless && e.name == profileChunk { // a chunk is written right after its last sample
		p.Start = e.ts - p.Elapsed()
	}
	return err
}

func (t *trace) addProfiles() error {
	for _, p := range t.profiles {
		if err := p.AddTo(&t.Content, p.thread, t.clock); err != nil {
			return fmt.Errorf("the CPU profile at byte %d: %w", p.first.offset, err)
		}
	}
	return nil
}
