// Package importer stores profile files as one session.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/conventions"
	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/jsonl"
	"github.com/profstore/profstore/internal/native/symbolize"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// Options describe an import.
type Options struct {
	StoreDir string
	Store    store.Options
	Paths    []string // files, folders, or "-" for Stdin
	Stdin    io.Reader

	Session store.SessionID // an import to add to, or 0 for a new session
	Name    string          // of a new session; the default is the profiled program's
	Labels  map[string]string
	Kind    store.Kind    // overrides the kind that a file implies
	Period  time.Duration // between samples, for CPU profiles that do not say
	Time    time.Time     // of a file that holds none; the default is its modification time

	// Symbols, unless it is nil, lets files name binaries on this machine, to be read for their
	// names. Without it perf.data is refused. Files from strangers must not have it.
	Symbols *symbolize.Options

	Progress func(done, total int) // may be nil
}

// A Result says what an import did.
type Result struct {
	Session   store.SessionID   // 0 if nothing was stored
	Bundled   []store.SessionID // the sessions that came from bundles and OTLP files, of which Session is the last if there is no other
	Stored    int               // files
	Failed    []FileError
	Warnings  []Warning
	Restarts  []string        // the files in which a cumulative value fell
	Continues store.SessionID // the earlier import that cumulative values grew from
}

// A Warning says what was left out of a file that was stored.
type Warning struct{ File, Text string }

// A FileError says why a file was not stored. Only of a file of lines does the start stay.
type FileError struct {
	File string
	Err  error
}

func (e FileError) Error() string {
	if cause, ok := errors.AsType[*fs.PathError](e.Err); ok && cause.Path == e.File {
		return fmt.Sprintf("%s: %v", e.File, cause.Err)
	}
	return fmt.Sprintf("%s: %v", e.File, e.Err)
}

func (e FileError) Unwrap() error { return e.Err }

// Run imports the files in the order of their data's time. A bad file is listed in the
// Result and the rest go on; an error means that the store itself could take no more.
// Neither store nor session is created until there is a good file.
func Run(ctx context.Context, opts Options) (Result, error) {
	r := &run{opts: opts}
	inputs := expand(opts.Paths, opts.Stdin, opts.StoreDir)
	ctx, cancel := waitingForPerf(ctx, inputs)
	defer cancel()
	err := r.storeAll(ctx, inputs)
	if r.st != nil {
		err = errors.Join(err, r.st.Close())
	}
	return r.result, err
}

// Into imports one file into a store that stays open. It ignores the options that name a store
// or files. A bad file is its error, a [FileError]. If ctx ends or the store fails, a Read of
// file may still be under way when it returns. Lines from a file that cannot seek are a recording,
// which may evict its own start.
func Into(ctx context.Context, st *store.Store, name string, file io.Reader, opts Options) (Result, error) {
	r := &run{opts: opts, st: st}
	err := r.storeAll(ctx, []*input{readerInput(name, file)})
	if err == nil && len(r.result.Failed) > 0 {
		err = r.result.Failed[0]
	}
	return r.result, err
}

// maxKeptBytes is the memory that is spent on not gunzipping files twice.
const maxKeptBytes = 64 << 20

// sortByTime orders inputs by their data, since a shell puts heap.10 before heap.2, and
// cumulative values would seem to fall. Pipes come last, as they were given.
func sortByTime(ctx context.Context, inputs []*input) {
	if len(inputs) == 1 {
		return
	}
	now := time.Now()
	var room atomic.Int64
	room.Store(maxKeptBytes)
	var peekers sync.WaitGroup
	for first := range readers() {
		peekers.Go(func() {
			for i := first; i < len(inputs) && ctx.Err() == nil; i += readers() {
				if in := inputs[i]; in.pipe {
					in.order = now
				} else {
					in.order = cmp.Or(in.peekTime(&room), in.Time)
				}
			}
		})
	}
	peekers.Wait()
	slices.SortStableFunc(inputs, func(a, b *input) int { return a.order.Compare(b.order) })
}

// readers is how many files are parsed at once. More would only wait for the one writer.
var readers = sync.OnceValue(func() int { return min(runtime.GOMAXPROCS(0), 3) })

// readAhead yields the parts of the inputs in order, and parses the next few meanwhile.
func readAhead(ctx context.Context, inputs []*input, kind store.Kind) iter.Seq[part] {
	return func(yield func(part) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var ahead []<-chan part
		fill := func() {
			for ; len(inputs) > 0 && len(ahead) < readers(); inputs = inputs[1:] {
				ahead = append(ahead, inputs[0].start(ctx, kind))
			}
		}
		for fill(); len(ahead) > 0; {
			select {
			case p := <-ahead[0]:
				if p.last {
					ahead = ahead[1:]
					fill()
				}
				if !yield(p) {
					return
				}
			case <-ctx.Done(): // even while a pipe has nothing to read
				return
			}
		}
	}
}

// start reads the input in the background.
func (in *input) start(ctx context.Context, kind store.Kind) <-chan part {
	parts := make(chan part)
	go in.read(ctx, kind, func(p part) {
		select {
		case parts <- p:
		case <-ctx.Done():
		}
	})
	return parts
}

type run struct {
	opts    Options
	st      *store.Store
	session *store.Session
	result  Result

	processes processes
	abandoned *input // its further parts are not stored
}

func (r *run) storeAll(ctx context.Context, inputs []*input) (err error) {
	defer func() {
		err = errors.Join(err, r.closeSession(), r.processes.close())
		if n := len(r.result.Bundled); n > 0 && r.result.Session == 0 {
			r.result.Session = r.result.Bundled[n-1]
		}
	}()
	for _, in := range inputs {
		in.Time, in.Period, in.symbols = cmp.Or(r.opts.Time, in.Time), r.opts.Period, r.opts.Symbols
	}
	sortByTime(ctx, inputs)
	done := 0
	for part := range readAhead(ctx, inputs, r.opts.Kind) {
		if err := r.store(ctx, part); err != nil {
			return err
		}
		if part.last && r.opts.Progress != nil {
			done++
			r.opts.Progress(done, len(inputs))
		}
	}
	return ctx.Err()
}

func (r *run) store(ctx context.Context, p part) error {
	if p.from == r.abandoned {
		return nil
	}
	if p.bundle != nil || p.resources != nil || !p.IsEmpty() {
		if refusal, err := r.write(ctx, &p); err != nil {
			return err
		} else if refusal != nil {
			p.err, r.abandoned = refusal, p.from
		}
	}
	if errors.Is(p.err, jsonl.ErrCut) && p.from.endless && r.session != nil {
		if err := r.noteCut(ctx); err != nil {
			return err
		}
	}
	if p.err != nil {
		r.result.Failed = append(r.result.Failed, FileError{p.from.Name, p.err})
	} else if p.last {
		r.result.Stored++
		for _, text := range p.Warnings {
			r.result.Warnings = append(r.result.Warnings, Warning{p.from.Name, text})
		}
	}
	return nil
}

// noteCut records that a stream ended in the middle of a line, which is all that is known of a
// producer that was killed. The marker gets the session's last time, so as not to lengthen it.
func (r *run) noteCut(ctx context.Context) error {
	cut, err := markers.NewType(markers.Schema{Name: conventions.InputCutType, Locations: []markers.Location{markers.MarkerTable}})
	if err != nil {
		return err
	}
	for s, err := range r.st.Sessions(ctx, store.Query{Sessions: []store.SessionID{r.session.ID()}}) {
		if err == nil {
			return r.session.WriteMarker(store.Marker{Type: cut, Name: "the input ended in the middle of a line", Start: s.End})
		}
	}
	return nil // the session is pruned, or beyond reading
}

// write stores a part. A refusal is the part's fault, and an error the store's.
func (r *run) write(ctx context.Context, p *part) (refusal, err error) {
	if p.bundle != nil {
		return r.writeBundle(ctx, p)
	} else if p.resources != nil {
		return r.writeResources(ctx, p)
	}
	if r.session == nil {
		// The store checks what it is given, but none is to be created for a bad file.
		if refusal := checkContent(&p.Content); refusal != nil {
			return refusal, nil
		}
		if err := r.openSession(ctx, p); err != nil {
			return nil, err
		}
	}
	if refusal, err = r.commit(r.session, &p.Content, p.from.Source); refusal == nil && err == nil {
		r.result.Session = r.session.ID()
	}
	return refusal, err
}

func (r *run) commit(session *store.Session, c *formats.Content, from formats.Source) (refusal, err error) {
	var receipt store.Receipt
	if c.Profile != nil {
		receipt, err = session.WriteProfile(c.Profile)
	} else {
		err = session.WriteTimeline(&c.Timeline)
	}
	for i := 0; i < len(c.Snapshots) && err == nil; i++ {
		_, err = session.WriteProfile(c.Snapshots[i])
	}
	if errors.Is(err, store.ErrInvalid) || errors.Is(err, store.ErrTooLarge) || errors.Is(err, store.ErrOverflow) {
		return err, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", from.Name, err)
	}
	r.result.Continues = cmp.Or(r.result.Continues, receipt.Continues)
	if receipt.Restarted {
		r.result.Restarts = append(r.result.Restarts, from.Name)
	}
	return nil, nil
}

func (r *run) openStore() (err error) {
	if r.st == nil {
		r.st, err = store.Open(r.opts.StoreDir, &r.opts.Store)
	}
	return err
}

func (r *run) openSession(ctx context.Context, first *part) (err error) {
	if err := r.openStore(); err != nil {
		return err
	}
	if r.opts.Session != 0 {
		r.session, err = r.st.ReopenSession(ctx, r.opts.Session)
		return err
	}
	r.session, err = r.st.StartSession(store.SessionOptions{
		Name: cmp.Or(r.opts.Name, first.Program, "imported"), Labels: r.opts.Labels,
		Imported: true, Endless: first.from.endless && !first.last && !first.finite,
	})
	return err
}

func (r *run) closeSession() error {
	if r.session == nil {
		return nil
	}
	err := r.session.Close()
	if r.result.Session == 0 && r.opts.Session == 0 { // leave no empty session behind
		_, _, pruneErr := r.st.PruneSessions(context.Background(), r.session.ID())
		err = errors.Join(err, pruneErr)
	}
	return err
}
