package speedscope

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
)

// A replay follows the events of a profile. What lies between two of them is one sample.
type replay struct {
	*parser
	profile *profile
	open    formats.Path
	depth   int
	started bool
	at      float64 // of the last event
	offset  int64   // the same, from the profile's start and in the sampling's unit
}

func (p *parser) readEvented(pr *profile) error {
	r, i := &replay{parser: p, profile: pr}, 0
	for event := range rawjson.Elements(pr.events) {
		if err := r.read(event); err != nil {
			return fmt.Errorf("events[%d]: %w", i, err)
		}
		i++
	}
	if r.open != 0 { // the recording stopped inside these calls
		return r.advance(max(r.at, pr.end))
	}
	return nil
}

func (r *replay) read(event []byte) error {
	var action, at, index []byte
	for key, value := range rawjson.Members(event) {
		switch string(key) {
		case "type":
			action = value
		case "at":
			at = value
		case "frame":
			index = value
		}
	}
	when, ok := rawjson.Float(at)
	if !ok {
		return errors.New(`its "at" is missing or not a number`)
	}
	frame, err := r.frame(index)
	if err = cmp.Or(err, r.advance(when)); err != nil {
		return err
	}
	switch action := rawjson.Text(action); {
	case action == "O":
		r.open, r.depth = r.tree.Call(r.open, frame), r.depth+1
		return cmp.Or(formats.CheckDepth(r.depth), r.tree.Check())
	case action != "C":
		return fmt.Errorf("its type is %.40q, and not O or C", action)
	}
	caller, innermost := r.tree.Last(r.open)
	if r.open == 0 || innermost != frame {
		return fmt.Errorf("it closes %.200q, which is not the innermost open frame", r.frames[frame].Names()[0])
	}
	r.open, r.depth = caller, r.depth-1
	return nil
}

func (r *replay) advance(at float64) (err error) {
	if r.started && at < r.at {
		return fmt.Errorf("it is at %v, before the last event at %v", at, r.at)
	}
	scaled := math.Round((at - r.profile.start) * float64(r.profile.scale))
	if math.Abs(scaled) >= 1<<62 {
		return errOverflow
	}
	offset := int64(scaled)
	if r.started && offset > r.offset {
		err = r.add(r.profile, r.open, r.offset, offset-r.offset)
	}
	r.started, r.at, r.offset = true, at, offset
	return err
}
