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
	"slices"
	"strings"

	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

// Options describe an import.
type Options struct {
	StoreDir string
	Paths    []string // files, folders, or "-" for Stdin
	Stdin    io.Reader

	Session store.SessionID // an import to add to, or 0 for a new session
	Name    string          // of a new session; the default is the profiled program's
	Labels  map[string]string
	Kind    store.Kind // overrides the kind that a file implies

	Progress func(done, total int) // may be nil
}

// A Result says what an import did.
type Result struct {
	Session   store.SessionID // 0 if nothing was stored
	Stored    int             // files
	Failed    []FileError
	Restarts  []string        // the files in which a cumulative value fell
	Continues store.SessionID // the earlier import that cumulative values grew from
}

// A FileError says why nothing of one file was stored.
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
func Run(ctx context.Context, opts Options) (result Result, err error) {
	inputs := expand(opts.Paths, opts.Stdin, opts.StoreDir)
	sortByTime(ctx, inputs)
	r := &run{opts: opts}
	defer func() { result, err = r.result, errors.Join(err, r.close()) }()
	done := 0
	for file := range parseAhead(ctx, inputs, opts.Kind) {
		if err := r.store(ctx, file); err != nil {
			return result, err
		}
		if done++; opts.Progress != nil {
			opts.Progress(done, len(inputs))
		}
	}
	return result, ctx.Err()
}

// sortByTime orders inputs by their data, since a shell puts heap.10 before heap.2, and
// cumulative values would seem to fall.
func sortByTime(ctx context.Context, inputs []*input) {
	for _, in := range inputs {
		if len(inputs) == 1 || ctx.Err() != nil {
			return
		}
		data, _ := in.read() // the error is kept, and reported in its turn
		in.time = cmp.Or(pprof.Time(data), in.modTime)
	}
	slices.SortStableFunc(inputs, func(a, b *input) int { return a.time.Compare(b.time) })
}

type parsed struct {
	name    string
	profile *store.Profile
	err     error
}

// parseAhead parses each input while the one before it is being stored.
func parseAhead(ctx context.Context, inputs []*input, kind store.Kind) iter.Seq[parsed] {
	return func(yield func(parsed) bool) {
		files, stop := make(chan parsed, 1), make(chan struct{})
		defer close(stop)
		go func() {
			defer close(files)
			for _, in := range inputs {
				p, err := parse(in, kind)
				select {
				case files <- parsed{in.name, p, err}:
				case <-stop:
					return
				}
			}
		}()
		for {
			select {
			case file, more := <-files:
				if !more || !yield(file) {
					return
				}
			case <-ctx.Done(): // even while a pipe has nothing to read
				return
			}
		}
	}
}

func parse(in *input, kind store.Kind) (*store.Profile, error) {
	data, err := in.read()
	if in.data = nil; err != nil {
		return nil, err
	}
	p, err := pprof.Parse(data, in.name)
	if err != nil {
		return nil, err
	}
	p.Kind, p.Time = cmp.Or(kind, p.Kind), cmp.Or(p.Time, in.modTime)
	return p, p.Check()
}

type run struct {
	opts    Options
	st      *store.Store
	session *store.Session
	result  Result
}

func (r *run) store(ctx context.Context, file parsed) error {
	if file.err != nil {
		r.result.Failed = append(r.result.Failed, FileError{file.name, file.err})
		return nil
	}
	if r.session == nil {
		if err := r.open(ctx, file.profile); err != nil {
			return err
		}
	}
	receipt, err := r.session.WriteProfile(file.profile)
	if errors.Is(err, store.ErrTooLarge) || errors.Is(err, store.ErrOverflow) {
		return r.store(ctx, parsed{name: file.name, err: err})
	} else if err != nil {
		return FileError{file.name, err}
	}
	r.result.Session, r.result.Continues = r.session.ID(), cmp.Or(r.result.Continues, receipt.Continues)
	if r.result.Stored++; receipt.Restarted {
		r.result.Restarts = append(r.result.Restarts, file.name)
	}
	return nil
}

func (r *run) open(ctx context.Context, first *store.Profile) (err error) {
	if r.st, err = store.Open(r.opts.StoreDir, nil); err != nil {
		return err
	}
	if r.opts.Session != 0 {
		r.session, err = r.st.ReopenSession(ctx, r.opts.Session)
		return err
	}
	name := cmp.Or(r.opts.Name, programName(first), "imported")
	r.session, err = r.st.StartSession(store.SessionOptions{Name: name, Labels: r.opts.Labels, Imported: true})
	return err
}

// programName returns the name of the binary that was profiled, if the profile has it.
func programName(p *store.Profile) string {
	if len(p.Mappings) == 0 || strings.HasPrefix(p.Mappings[0].File, "[") {
		return ""
	}
	path := strings.TrimSuffix(p.Mappings[0].File, " (deleted)")
	return path[strings.LastIndexAny(path, `/\`)+1:]
}

func (r *run) close() error {
	if r.st == nil {
		return nil
	}
	var err error
	if r.session != nil {
		err = r.session.Close()
		if r.result.Stored == 0 && r.opts.Session == 0 { // leave no empty session behind
			_, _, pruneErr := r.st.PruneSessions(context.Background(), r.session.ID())
			err = errors.Join(err, pruneErr)
		}
	}
	return errors.Join(err, r.st.Close())
}
