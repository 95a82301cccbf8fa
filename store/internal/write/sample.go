package write

import (
	"time"

	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// maxRepeatedThreads bounds the threads whose last sample a session remembers.
const maxRepeatedThreads = 1 << 16

// A lastSample is a copy of a thread's latest sample.
type lastSample struct {
	sampling model.Sampling
	stack    model.Stack // with no Frame if it was empty
	values   []int64
	labels   []model.Label
}

// WriteSample does the work of [store.Session.WriteSample].
func (s *Session) WriteSample(sample model.TimedSample) error {
	s.writer.symbolsMu.Lock()
	defer s.writer.symbolsMu.Unlock()
	err := s.writeSample(&sample)
	if err == nil && sample.Thread != nil {
		s.rememberSample(&sample)
	}
	return err
}

func (s *Session) writeSample(sample *model.TimedSample) error {
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	return s.writeEvent(record.KindSample, true, func(e *record.EventEncoder) error { return e.Sample(sample) })
}

func (s *Session) rememberSample(sample *model.TimedSample) {
	last := s.lastSamples.Get(sample.Thread)
	if last == nil {
		if len(s.lastSamples.Entries) == maxRepeatedThreads {
			clear(s.lastSamples.Entries) // nothing says which threads have ended
		}
		last = &lastSample{}
		s.lastSamples.Put(*sample.Thread, last)
	}
	last.sampling, last.stack = *record.DefaultSampling, model.Stack{}
	if sample.Sampling != nil {
		last.sampling = *sample.Sampling
	}
	if sample.Stack != nil {
		last.stack = *sample.Stack
	}
	last.values, last.labels = append(last.values[:0], sample.Values...), append(last.labels[:0], sample.Labels...)
}

// RepeatSample does the work of [store.Session.RepeatSample].
func (s *Session) RepeatSample(thread *model.Thread, at time.Time, values ...int64) error {
	s.writer.symbolsMu.Lock()
	defer s.writer.symbolsMu.Unlock()
	if thread == nil || s.lastSamples.Get(thread) == nil {
		return model.ErrNoSample
	}
	last := s.lastSamples.Get(thread)
	sample := model.TimedSample{Sampling: &last.sampling, Time: at, Thread: thread, Values: last.values, Labels: last.labels}
	if last.stack.Frame != nil {
		sample.Stack = &last.stack
	}
	if len(values) > 0 {
		sample.Values = values
	}
	return s.writeSample(&sample)
}
