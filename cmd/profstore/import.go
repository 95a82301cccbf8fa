package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/importer"
	"github.com/profstore/profstore/internal/native/symbolize"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

func (a *app) importCommand() *cobra.Command {
	var (
		opts    importer.Options
		labels  []string
		session string
		moment  string
		rate    float64
		limits  limitFlags
	)
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Store profile files as one session",
		Long: `Store files, the files in folders, or standard input ("-") as one new session.
The format is told from the content, gzipped or not: pprof, folded stacks, perf.data,
the text of perf script, V8's .cpuprofile, Chrome trace events, speedscope, JFR,
Austin's text, memray's CSV, the Firefox Profiler's two formats, OTLP, or jsonl.
Addresses get their names from the binaries. A bundle from export keeps its own
sessions, and each resource of OTLP gets one.

A file is stored whole or not at all, except that jsonl and perf's form for pipes are
committed as they arrive, so that a program can record through a pipe, and a long perf
script in parts. If some files are bad, the good ones are stored, the bad ones are
listed, and the exit status is 1.`,
		Example: `  profstore import cpu.pprof heap.pprof --name api --label version=1.4
  curl -s localhost:6060/debug/pprof/heap | profstore import - --name api
  perf record -g -o - ./server | profstore import -
  profstore import stacks.folded --time 2026-01-31T14:00:00Z`,
		Args:        atLeastOne("name a file, a folder, or - for standard input"),
		Annotations: map[string]string{commandLineOnly: "session kind time sample-rate"},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Name, "name", "", "the session's `name` (default: the profiled program's)")
	flags.StringArrayVar(&labels, "label", nil, "a `key=value` label for the session (repeatable)")
	flags.StringVar((*string)(&opts.Kind), "kind", "", "the `kind` of profile that the files hold, such as mutex or block (default: told from the content)")
	flags.StringVar(&moment, "time", "", "when the recording began, for a file that does not say: a `time` such as 2026-01-31T14:00:00Z, or an age such as 2h (default: the file's modification time)")
	flags.Float64Var(&rate, "sample-rate", 0, "samples a second, in `Hz`, which turns counts into CPU time for a file that does not say, such as folded stacks")
	flags.StringVar(&session, "session", "", "add to the import with this `ID`, or \"last\", instead of starting a session")
	opts.Symbols = &symbolize.Options{}
	addBinaryFlag(cmd, opts.Symbols)
	addDebugDirFlag(cmd, opts.Symbols)
	limits.addToWriter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if opts.Store, err = limits.storeOptions(); err != nil {
			return err
		}
		if opts.Labels, err = parseLabels(labels); err != nil {
			return err
		}
		if err := checkBinaries(opts.Symbols); err != nil {
			return err
		}
		if opts.Time, err = selection.ParseTime(moment, time.Now()); err != nil {
			return usagef("--time: %v", err)
		}
		if cmd.Flags().Changed("sample-rate") {
			if !(rate >= 1e-3 && rate <= 1e9) {
				return usagef("--sample-rate %v: give the samples a second, such as 100", rate)
			}
			opts.Period = time.Duration(float64(time.Second) / rate)
		}
		if session != "" {
			if opts.Session, err = a.importTarget(cmd.Context(), session, &opts); err != nil {
				return err
			}
		}
		opts.StoreDir, opts.Paths, opts.Stdin = a.storeDir, args, os.Stdin
		progress, clearProgress := progressBar("importing")
		opts.Progress = progress
		result, err := importer.Run(cmd.Context(), opts)
		clearProgress()
		return a.printImport(result, err)
	}
	return cmd
}

func parseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" || strings.HasSuffix(key, "!") {
			return nil, usagef("label %q: write key=value", pair)
		}
		if other, given := labels[key]; given && other != value {
			return nil, usagef("label %q is given twice, as %q and as %q", key, other, value)
		}
		labels[key] = value
	}
	return labels, nil
}

// importTarget returns the session to add to, whose name and labels cannot change.
func (a *app) importTarget(ctx context.Context, session string, opts *importer.Options) (id store.SessionID, err error) {
	err = a.withStore(readOnly, func(st *store.Store) error {
		ids, err := resolveSessions(ctx, st, []string{session})
		if err != nil {
			return err
		}
		if len(ids) > 1 {
			return usagef("--session takes one session here")
		}
		id = ids[0]
		targets, err := analysis.Collect(st.Sessions(ctx, store.Query{Sessions: ids}))
		for _, s := range targets {
			agrees := opts.Name == "" || opts.Name == s.Name
			for key, value := range opts.Labels {
				agrees = agrees && s.Labels[key] == value
			}
			if !agrees {
				return usagef("session %v keeps its name %q and its labels; leave out --name and --label, or --session", id, s.Name)
			}
		}
		return tolerate(err)
	})
	return id, err
}

// progressBar returns a way to show progress on a terminal once some work has taken a
// while, and a way to clear it.
func progressBar(doing string) (show func(done, total int), finish func()) {
	var bar *progressbar.ProgressBar
	began := time.Now()
	show = func(done, total int) {
		if bar == nil && time.Since(began) > 300*time.Millisecond && isTerminal(os.Stderr) {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(doing),
				progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionSetWidth(30), progressbar.OptionClearOnFinish())
		}
		if bar != nil {
			_ = bar.Set(done)
		}
	}
	return show, func() {
		if bar != nil {
			_ = bar.Clear()
		}
	}
}

type importJSON struct {
	Session   store.SessionID   `json:"session,omitzero"`
	Bundled   []store.SessionID `json:"bundled,omitempty"`
	Files     int               `json:"files"`
	Failed    []failedFileJSON  `json:"failed"`
	Warnings  []warningJSON     `json:"warnings"`
	Restarts  []string          `json:"restarts"`
	Continues store.SessionID   `json:"continues,omitzero"`
}

type failedFileJSON struct {
	File  string `json:"file"`
	Error string `json:"error"`
}

type warningJSON struct {
	File    string `json:"file"`
	Warning string `json:"warning"`
}

func (a *app) printImport(r importer.Result, err error) error {
	out := importJSON{
		Session: r.Session, Bundled: r.Bundled, Files: r.Stored, Continues: r.Continues,
		Failed: []failedFileJSON{}, Warnings: []warningJSON{}, Restarts: append([]string{}, r.Restarts...),
	}
	for _, w := range r.Warnings {
		note("warning: %s: %s", term.Clean(w.File), term.Clean(w.Text))
		out.Warnings = append(out.Warnings, warningJSON{w.File, w.Text})
	}
	for _, failed := range r.Failed {
		note("profstore: %s%s", term.Clean(failed.Error()), advice(failed))
		out.Failed = append(out.Failed, failedFileJSON{failed.File, failed.Err.Error()})
	}
	if r.Continues != 0 {
		note("note: this continues session %v, so cumulative values count only their growth since", r.Continues)
	}
	if len(r.Restarts) > 0 {
		note("note: cumulative values fell, which is taken as a restart, in %s", term.Clean(term.Some(r.Restarts, 5)))
	}
	switch {
	case a.json:
		err = errors.Join(err, printJSON(out))
	case len(r.Bundled) > 1 || len(r.Bundled) == 1 && r.Bundled[0] != r.Session:
		say("Stored %s as sessions %v to %v.", term.Count(r.Stored, "file"), min(r.Session, r.Bundled[0]), max(r.Session, slices.Max(r.Bundled)))
	case r.Stored == 0 && r.Session != 0:
		say("Stored the lines before that as session %v.", r.Session)
	case r.Stored > 0 && len(r.Failed) > 0:
		say("Stored %s as session %v, and left out %s.", term.Count(r.Stored, "file"), r.Session, term.Count(len(r.Failed), "bad file"))
	case r.Stored > 0:
		say("Stored %s as session %v.", term.Count(r.Stored, "file"), r.Session)
	}
	if err == nil && len(r.Failed) > 0 {
		return errReported
	}
	return err
}

func addBinaryFlag(cmd *cobra.Command, opts *symbolize.Options) {
	cmd.Flags().StringArrayVar(&opts.Binaries, "binary", nil, "a program or library `file` to take names from, if it is not where it was recorded (repeatable)")
}

func checkBinaries(opts *symbolize.Options) error {
	for _, path := range opts.Binaries {
		if _, err := os.Stat(path); err != nil {
			return usagef("--binary: %v", err)
		}
	}
	return nil
}
