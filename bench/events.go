package main

import (
	"fmt"
	"time"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var queryType = markers.MustRegister(markers.Schema{
	Name:   "Query",
	Fields: []markers.Field{{Key: "table", Format: markers.FormatString}, {Key: "rows", Format: markers.FormatInteger}},
})

func mark(s *store.Session) error {
	return s.Mark(queryType, "select", markers.String("table", "users"), markers.Int("rows", 42))
}

func benchEvents(e *env) error {
	fmt.Println("  one timestamped event")
	frames := make([]*store.Frame, 30)
	for i := range frames {
		frames[i] = store.NewFrame(fmt.Sprint("f", i))
	}
	stack, thread := store.NewStack(frames...), &store.Thread{Name: "main", ID: 1}
	sample := func(s *store.Session) error { return s.WriteSample(store.TimedSample{Thread: thread, Stack: stack}) }
	timed := func(name string, open func(string) (add, closeLog func() error, err error)) contender {
		return contender{name, func() (time.Duration, error) {
			return e.withLog(logKind{open: open}, func(add func() error) (time.Duration, error) { return each(2_000_000, add) })
		}}
	}
	ours := func(emit func(*store.Session) error) func(string) (add, closeLog func() error, err error) {
		return func(dir string) (add, closeLog func() error, err error) {
			st, s, err := startSession(dir)
			return func() error { return emit(s) }, st.Close, err
		}
	}
	return e.compare(timed("trace.Log, flight recorder", openTrace), timed("a marker with two fields", ours(mark)), timed("a sample of 30 known frames", ours(sample)))
}
