package runner

import (
	"fmt"
	"os"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/native/perfevent"
	"github.com/profstore/profstore/internal/native/symbolize"
	"github.com/profstore/profstore/store"
)

// flushInterval is, with the sampler's own delay, how much is lost if this process is killed.
const flushInterval = 500 * time.Millisecond

// These stand for the time that has no samples, so that totals stay right and say so.
var (
	lostStack       = store.NewStack(store.NewFrame("[lost samples]"))
	notSampledStack = store.NewStack(store.NewFrame(conventions.NotSampled))
	estimated       = []store.Label{{Key: conventions.CPUTimeLabel, Value: conventions.Estimated}}
)

// A recording gathers what is known about the program, and writes it out. Once that has started,
// only stderr and usage are touched by other goroutines than its own.
type recording struct {
	opts *Options
	pid  int

	ended    chan end
	finished chan struct{}

	stderr stderrLog
	usage  usage

	sampler  *perfevent.Sampler // nil if there is none
	sampling *store.Sampling
	tracker  *symbolize.Tracker
	lost     int64
	missing  shortfall

	pending store.Timeline
	sink    sink
}

func newRecording(opts *Options) *recording {
	return &recording{
		opts: opts, ended: make(chan end, 1), finished: make(chan struct{}),
		usage: usage{root: os.DirFS("/")}, sink: sink{opts: opts},
		tracker: symbolize.NewTracker(opts.Symbols, symbolize.Recording{}, opts.Warn),
	}
}

// prepare runs on the thread that will start the program.
func (r *recording) prepare() {
	r.sink.began = time.Now()
	r.usage.readOOMKills()
	if r.opts.Frequency == 0 {
		return
	}
	r.sampling = &store.Sampling{
		Kind: store.CPU, Interval: time.Second / time.Duration(r.opts.Frequency),
		Types: []store.ValueType{{Name: "samples", Unit: "count"}, {Name: "cpu", Unit: "nanoseconds"}},
	}
	r.missing.period = r.sampling.Interval
	var err error
	if r.sampler, err = perfevent.NewSampler(r.sampling.Interval); err != nil {
		r.opts.Warn("there will be no CPU samples: " + err.Error())
	}
}

func (r *recording) start(pid int) {
	r.pid, r.sink.pid = pid, pid
	r.usage.watch(pid)
	r.pending.Counters = r.usage.takeChanges(0) // which dates the session, however long the store takes to open
	go r.loop()
}

func (r *recording) loop() {
	if r.guard(r.sink.open); r.sink.store == nil && r.sampler != nil {
		r.sampler.Stop()
		r.sampler = nil
	}
	var ready <-chan struct{}
	if r.sampler != nil {
		ready = r.sampler.Ready()
	}
	for tick, early := time.Tick(flushInterval), time.After(flushInterval/10); ; {
		select {
		case e := <-r.ended:
			r.guard(func() { r.finish(e.Status, e.at) })
			close(r.finished)
			return
		case <-early: // for a program that ends before the first tick
			r.guard(r.usage.read)
		case <-ready:
			r.guard(r.takeSamples)
		case <-tick:
			r.guard(func() {
				r.usage.read()
				r.takeSamples()
				r.addMissing(time.Now(), false)
				r.pending.Markers = r.stderr.takeMarkers(linesPerFlush, time.Now())
				r.flush(false)
			})
		}
	}
}

func (r *recording) takeSamples() {
	if r.sampler == nil {
		return
	}
	r.tracker.Tidy()
	epoch, period := time.Now().Add(-perfevent.Now()), int64(r.sampling.Interval)
	one := []int64{1, period}
	for _, record := range r.sampler.Take() {
		sample := store.TimedSample{Sampling: r.sampling, Time: epoch.Add(record.Time), Values: one}
		switch e := record.Event.(type) {
		case *perfevent.Sample:
			sample.Thread, sample.Stack = r.tracker.Sample(record, e)
		case *perfevent.Lost:
			sample.Stack, sample.Values = lostStack, []int64{int64(e.Count), int64(e.Count) * period}
			r.lost += int64(e.Count)
		default:
			r.tracker.Note(record)
			continue
		}
		r.pending.Samples = append(r.pending.Samples, sample)
		r.missing.accounted += time.Duration(sample.Values[1])
	}
}

func (r *recording) addMissing(at time.Time, last bool) {
	if r.sampler == nil {
		return
	}
	if missing := r.missing.take(r.usage.userTime(), last); missing > 0 {
		r.pending.Samples = append(r.pending.Samples, store.TimedSample{
			Sampling: r.sampling, Time: at, Stack: notSampledStack, Values: []int64{0, int64(missing)}, Labels: estimated,
		})
	}
}

func (r *recording) flush(last bool) {
	r.pending.Counters = append(r.pending.Counters, r.usage.takeChanges(r.lost)...)
	r.sink.write(&r.pending, last)
	r.pending = store.Timeline{}
}

func (r *recording) stopSampling() {
	if r.sampler != nil {
		r.sampler.Stop()
		r.takeSamples()
	}
	if r.lost > 0 {
		r.opts.Warn(fmt.Sprintf("%d samples were lost, and are shown as %s; a lower --frequency or a higher ulimit -l helps",
			r.lost, lostStack.Frame.Names()[0]))
	}
}
