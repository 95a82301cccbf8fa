package write

import (
	"slices"
	"time"

	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// maxRepeatedThreads bounds the threads whose last sample a session remembers.
const maxRepeatedThreads = 1 << 16

// A lastSample is a copy of a thread's latest sample.
type lastSample struct {
	sampling  model.Sampling
	isDefault bool        // the sample had no Sampling
	stack     model.Stack // with no Frame if it was empty
	values    []int64
	labels    []model.Label

	refs       record.Refs
	dictionary uint64 // the Serial of the one that refs are of
}

// isLike reports whether a sample differs from l in no more than its time, stack and values.
func (l *lastSample) isLike(sample *model.TimedSample) bool {
	s := sample.Sampling
	if s == nil {
		return l.isDefault && len(sample.Values) <= 1 && slices.Equal(l.labels, sample.Labels)
	}
	return s.Kind == l.sampling.Kind && len(s.Types) == len(l.sampling.Types) && &s.Types[0] == &l.sampling.Types[0] && s.DefaultType == l.sampling.DefaultType &&
		s.Interval == l.sampling.Interval && (len(sample.Values) == 0 || len(sample.Values) == len(s.Types)) && slices.Equal(l.labels, sample.Labels)
}

// WriteSample does the work of [store.Session.WriteSample].
func (s *Session) WriteSample(sample *model.TimedSample) error {
	s.writer.symbolsMu.Lock()
	defer s.writer.symbolsMu.Unlock()
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	if sample.Thread != nil && sample.Stack != nil {
		if done, err := s.writeLikeLast(sample); done {
			return err
		}
	}
	err := s.writeSample(sample)
	if err == nil && sample.Thread != nil {
		s.rememberSample(sample)
	}
	return err
}

// writeLikeLast is the short way for a sample that is like its thread's last, and says whether it applied.
func (s *Session) writeLikeLast(sample *model.TimedSample) (done bool, err error) {
	cw, last := s.writer, s.lastSamples.Get(sample.Thread)
	if last == nil || last.dictionary != cw.dict.Serial || !last.isLike(sample) {
		return false, nil
	}
	refs, known := last.refs, sample.Stack.Frame != nil
	if *sample.Stack != last.stack {
		refs, known = cw.dict.WithKnownStack(refs, sample.Stack)
	}
	at, invalid := s.pool.Clock.Stamp(sample.Time)
	if !known || invalid != nil {
		return false, nil //nolint:nilerr // the long way reports it
	}
	entry := refs.Begin(cw.encoder.Encoder[:0], record.KindSample, s.id, at-s.header.Start)
	if done, err = s.commitKnown(record.AppendValues(entry, sample.Values, len(last.sampling.Types))); done && err == nil {
		last.refs, last.stack, last.values = refs, *sample.Stack, append(last.values[:0], sample.Values...)
	}
	return done, err
}

// writeSample is the long way. Both of the chunkWriter's locks are held.
func (s *Session) writeSample(sample *model.TimedSample) error {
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
	last.refs, last.dictionary = s.writer.encoder.Refs, s.writer.dict.Serial
	if last.isDefault = sample.Sampling == nil; !last.isDefault {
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
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	return s.writeSample(&sample)
}
