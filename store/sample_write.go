package store

import "time"

// maxRepeatedThreads bounds the threads whose last sample a session remembers.
const maxRepeatedThreads = 1 << 16

// A lastSample is a copy of a thread's latest sample.
type lastSample struct {
	sampling Sampling
	stack    Stack // with no Frame if it was empty
	values   []int64
	labels   []Label
}

// WriteSample commits a timestamped sample.
func (s *Session) WriteSample(sample TimedSample) error {
	s.lane.symbolsMu.Lock()
	defer s.lane.symbolsMu.Unlock()
	err := s.writeSample(&sample)
	if err == nil && sample.Thread != nil {
		s.rememberSample(&sample)
	}
	return err
}

func (s *Session) writeSample(sample *TimedSample) error {
	s.lane.mu.Lock()
	defer s.lane.mu.Unlock()
	return s.writeEvent(kindSample, true, func(e *eventEncoder) error { return e.sample(sample) })
}

func (s *Session) rememberSample(sample *TimedSample) {
	last := s.lastSamples.get(sample.Thread)
	if last == nil {
		if len(s.lastSamples.entries) == maxRepeatedThreads {
			clear(s.lastSamples.entries) // nothing says which threads have ended
		}
		last = &lastSample{}
		s.lastSamples.put(*sample.Thread, last)
	}
	last.sampling, last.stack = *defaultSampling, Stack{}
	if sample.Sampling != nil {
		last.sampling = *sample.Sampling
	}
	if sample.Stack != nil {
		last.stack = *sample.Stack
	}
	last.values, last.labels = append(last.values[:0], sample.Values...), append(last.labels[:0], sample.Labels...)
}

// RepeatSample commits a thread's last WriteSample again at another time, which spares the
// caller from walking the stack of a thread that has slept since. values, if given, replace
// the sample's own. It fails with ErrNoSample if the session does not remember one.
func (s *Session) RepeatSample(thread *Thread, at time.Time, values ...int64) error {
	s.lane.symbolsMu.Lock()
	defer s.lane.symbolsMu.Unlock()
	if thread == nil || s.lastSamples.get(thread) == nil {
		return ErrNoSample
	}
	last := s.lastSamples.get(thread)
	sample := TimedSample{Sampling: &last.sampling, Time: at, Thread: thread, Values: last.values, Labels: last.labels}
	if last.stack.Frame != nil {
		sample.Stack = &last.stack
	}
	if len(values) > 0 {
		sample.Values = values
	}
	return s.writeSample(&sample)
}
