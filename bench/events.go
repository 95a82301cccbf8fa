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
	stacks, turn := make([]*store.Stack, 1000), 0
	for i := range stacks {
		stacks[i] = &store.Stack{Frame: store.NewFrame(fmt.Sprint("leaf", i)), Caller: stack.Caller}
	}
	varied := func(s *store.Session) error {
		turn++
		return s.WriteSample(store.TimedSample{Thread: thread, Stack: stacks[turn%len(stacks)]})
	}
	names := [...]string{"select", "insert", "update", "delete"}
	renamed := func(s *store.Session) error {
		turn++
		return s.Mark(queryType, names[turn%len(names)], markers.String("table", "users"), markers.Int("rows", turn))
	}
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
	return e.compare(
		timed("trace.Log, flight recorder", openTrace), timed("a marker with two fields", ours(mark)), timed("the same, 4 names in turn", ours(renamed)),
		timed("a sample of 30 known frames", ours(sample)), timed("the same, 1,000 in turn", ours(varied)),
	)
}
