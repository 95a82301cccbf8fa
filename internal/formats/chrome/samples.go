package chrome

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

// A looseSample is in the format's own list of samples, beside the events. Hermes writes those.
type looseSample struct {
	ts     float64
	thread *store.Thread
	leaf   string // a key of stackFrames
	weight int64
}

func (t *trace) readLooseSamples(frame []byte) (samples []looseSample, err error) {
	list := rawjson.Member(frame, "samples")
	if err := t.v8.Count(rawjson.Len(list)); err != nil {
		return nil, err
	}
	for object := range rawjson.Elements(list) {
		s := looseSample{leaf: t.texts.Of(rawjson.Member(object, "sf")), weight: 1}
		if weight, ok := rawjson.Int(rawjson.Member(object, "weight")); ok {
			s.weight = weight
		}
		var timed bool
		if s.ts, timed = rawjson.Float(rawjson.Member(object, "ts")); !timed {
			t.leftOut[untimed]++
			continue
		}
		if s.thread, err = t.thread(rawjson.Member(object, "pid"), rawjson.Member(object, "tid")); err != nil {
			return nil, err
		}
		samples = append(samples, s)
	}
	return samples, nil
}

func readStackFrames(object []byte) (formats.Nodes[string], error) {
	tree := formats.Nodes[string]{}
	for key, node := range rawjson.Members(object) {
		id, frame := rawjson.Unescape(key), store.NewFrame(rawjson.Text(rawjson.Member(node, "name")))
		frame.Category = rawjson.Text(rawjson.Member(node, "category"))
		if tree.Define(id, frame); rawjson.HasKey(node, "parent") {
			tree.Link(rawjson.Text(rawjson.Member(node, "parent")), id)
		}
		if err := formats.Within(len(tree), formats.MaxEntries, "stack frames"); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

func (t *trace) addLooseSamples(frame []byte, samples []looseSample) error {
	if len(samples) == 0 {
		return nil
	}
	tree, err := readStackFrames(rawjson.Member(frame, "stackFrames"))
	if err != nil {
		return err
	}
	sampling := &store.Sampling{Kind: store.CPU, Types: formats.Counted()}
	for i, s := range samples {
		when, timeErr := t.clock.Time(s.ts)
		stack, defined, err := tree.Stack(s.leaf)
		if !defined && s.leaf != "" {
			err = errors.New("its sf is not in stackFrames")
		}
		if err = cmp.Or(err, timeErr); err != nil {
			return fmt.Errorf("samples[%d]: %w", i, err)
		}
		t.Timeline.Samples = append(t.Timeline.Samples, store.TimedSample{Sampling: sampling, Time: when, Thread: s.thread, Stack: stack, Values: []int64{s.weight}})
	}
	return nil
}
