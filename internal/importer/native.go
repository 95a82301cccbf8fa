package importer

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/perfdata"
	"github.com/profstore/profstore/internal/native/symbolize"
	"github.com/profstore/profstore/store"
)

// readPerfData has no limit on the file's size, most of which is copies of stacks that are not kept.
func (in *input) readPerfData(ctx context.Context, t *text, kind store.Kind, into *formats.Content) error {
	in.perfData.Store(true)
	opts := perfdata.Options{Symbols: *in.symbols, Began: in.Time, Written: in.written}
	if !in.pipe && !t.gzipped {
		file, err := os.Open(in.Name)
		if err != nil {
			return err
		}
		defer file.Close()
		opts.File = io.NewSectionReader(file, 0, in.size)
	}
	err := perfdata.Read(ctx, t, opts, into)
	if kind != "" {
		setKind(into.Timeline.Samples, kind)
	}
	return err
}

// waitingForPerf returns a context that ends with ctx, but later if perf is writing to one of the
// inputs. Ctrl-C reaches the whole pipeline, and only then does perf empty its buffers.
func waitingForPerf(ctx context.Context, inputs []*input) (context.Context, context.CancelFunc) {
	const patience = 5 * time.Second
	if !slices.ContainsFunc(inputs, func(in *input) bool { return in.pipe }) {
		return context.WithCancel(ctx)
	}
	inputs = slices.Clone(inputs) // the caller sorts them
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if slices.ContainsFunc(inputs, func(in *input) bool { return in.pipe && in.perfData.Load() }) {
			time.AfterFunc(patience, cancel)
		} else {
			cancel()
		}
	})
	return later, func() {
		stop()
		cancel()
	}
}

// addNames names the frames of a profile that have only addresses.
func (in *input) addNames(c *formats.Content) {
	if c.Profile != nil && in.symbols != nil {
		c.Warnings = append(c.Warnings, symbolize.Profile(c.Profile, *in.symbols, cmp.Or(in.written, time.Now()))...)
	}
}
