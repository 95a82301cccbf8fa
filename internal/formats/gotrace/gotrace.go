// Package gotrace reads Go execution traces. It keeps the trace itself, for explain, and takes out
// its tasks, regions, log lines and CPU samples.
package gotrace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/tracefile"
	"github.com/profstore/profstore/store"
)

// versions are those in which the format changed. The releases between them write the one before.
var versions = []int{11, 19, 21, 22, 23, 25, 26}

// Recognise reports whether data starts as a trace of any version does.
func Recognise(data []byte) bool {
	_, ok := tracefile.Version(data)
	return ok
}

// Parse reads a trace. Of one that is cut short or damaged, it takes the generations before the fault.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	minor, _ := tracefile.Version(data)
	if !slices.Contains(versions, minor) {
		return formats.Content{}, fmt.Errorf("it is an execution trace from Go 1.%d, and this profstore reads those from Go 1.%d to 1.%d",
			minor, versions[0], slices.Max(versions))
	}
	var fault error
	generations := []tracefile.Generation{{Batches: data[min(len(data), tracefile.HeaderSize):]}}
	if minor >= tracefile.FirstWithGenerations {
		generations, fault = tracefile.Split(data)
	}
	for len(generations) > 0 {
		c := newConverter(from)
		err := c.convert(data, generations)
		switch {
		case errors.Is(err, store.ErrTooLarge):
			return formats.Content{}, err
		case err != nil:
			cause, _, _ := strings.Cut(err.Error(), "\n") // the rest is the parser's state
			fault = cmp.Or(fault, fmt.Errorf("it is cut short or damaged (%.200s)", cause))
			generations = generations[:min(max(len(c.beginnings)-1, 0), len(generations)-1)]
			continue
		case fault != nil:
			c.warn("%v; only its first %v was read", fault, c.Timeline.Traces[len(generations)-1].End.Sub(c.Timeline.Traces[0].Start).Round(1e6))
		}
		return c.Content, nil
	}
	return formats.Content{}, fmt.Errorf("the execution trace has no whole generation: %w", cmp.Or(fault, errors.New("it has only its header")))
}
