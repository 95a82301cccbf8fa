package recorder

import (
	"container/list"
	"context"
	"runtime/trace"
	"sync"
	"time"

	"github.com/profstore/profstore/internal/conventions"
)

const (
	// maxTraced is how long a span is followed. Of a longer one, such as a stream, only the start and
	// the last few seconds are traced.
	maxTraced = time.Minute
	// maxEnded bounds the slow spans that wait for the tracer, should it be held up.
	maxEnded = 1 << 16
)

// openSpans tells the tracer which spans are slow, including those that have not ended.
type openSpans struct {
	threshold time.Duration

	mu    sync.Mutex
	open  list.List // of *tracedSpan, oldest first
	ended []slowSpan
}

// A tracedSpan is a span as the execution trace knows it: a task, which logs the span's ID.
type tracedSpan struct {
	name  string
	start time.Time
	task  *trace.Task
	place *list.Element

	// Only the tracer uses these.
	seen, priority, skipped bool
}

// A slowSpan has passed the threshold. Its end is now, if it is still open.
type slowSpan struct {
	*tracedSpan
	end time.Time
}

func (o *openSpans) begin(name string, id conventions.IntervalID, start time.Time) *tracedSpan {
	ctx, task := trace.NewTask(context.Background(), name)
	trace.Log(ctx, conventions.IDCategory, id.String())
	s := &tracedSpan{name: name, start: start, task: task}
	o.mu.Lock()
	defer o.mu.Unlock()
	s.place = o.open.PushBack(s)
	return s
}

func (o *openSpans) end(s *tracedSpan, took time.Duration) {
	s.task.End()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.open.Remove(s.place); took >= o.threshold && len(o.ended) < maxEnded {
		o.ended = append(o.ended, slowSpan{s, s.start.Add(took)})
	}
}

// takeSlow returns the slow spans that have ended since the last call, and those that are open.
func (o *openSpans) takeSlow() (slow []slowSpan) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now()
	slow, o.ended = o.ended, nil
	for e := o.open.Front(); e != nil; {
		s := e.Value.(*tracedSpan)
		if now.Sub(s.start) < o.threshold {
			break
		}
		slow, e = append(slow, slowSpan{s, now}), e.Next()
		if now.Sub(s.start) > o.threshold+maxTraced {
			o.open.Remove(s.place)
		}
	}
	return slow
}
