package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/archive"
	"github.com/profstore/profstore/internal/archive/duckdb"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/store"
)

func (a *app) sqlCommand() *cobra.Command {
	var request duckdb.Request
	var cacheSize string
	cmd := &cobra.Command{
		Use:   "sql [QUERY] [-- DUCKDB-FLAG...]",
		Short: "Ask in SQL, with DuckDB",
		Long: `Run a query on the selection with your own duckdb, or without one open its shell.
A query can also come from standard input.

  sessions    status, start_time, end_time
  samples     time, kind, type, unit, value, stack, leaf, sample_labels
  markers     time, marker, phase, duration_ns, data
  counters    time, counter, value
  crashes     time, signature, title
  summaries   what is left of evicted records
  history     function, self and total, from samples and summaries

All have name, session and labels, and DESCRIBE lists the rest. The store is only
read. What a query needs of it is copied to your cache folder, so the next is quick.`,
		Example: `  profstore sql "SELECT leaf, sum(value) FROM samples GROUP BY 1 ORDER BY 2 DESC" --type cpu --since 1h
  profstore sql --name api --json < p99.sql
  profstore sql "FROM counters" -- -csv`,
		Args: cobra.ArbitraryArgs, ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			size, err := humanize.ParseBytes(cacheSize)
			if err != nil {
				return usagef("--cache-size %q: give a size, such as 500MiB", cacheSize)
			}
			request.Cache, request.JSON, request.AllRows = sqlCache(), a.json, !isTerminal(os.Stdout)
			request.Cache.MaxBytes = int64(min(size, 1<<62))
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, request.Args = args[:dash], args[dash:]
			}
			request.SQL, err = readSQL(args, a.json)
			return err
		},
	}
	cmd.Flags().StringVar(&request.Program, "duckdb", "duckdb", "DuckDB's `command`")
	cmd.Flags().StringVar(&cacheSize, "cache-size", "1GiB", "the `size` of the copies that are kept, of all stores")
	return a.reading(cmd, func(q *query) error { return runSQL(q, request) })
}

func sqlCache() duckdb.Cache {
	cache := duckdb.Cache{Release: fmt.Sprint(currentVersion())}
	if dir, err := os.UserCacheDir(); err == nil {
		cache.Dir = filepath.Join(dir, "profstore", "sql")
	}
	return cache
}

// indentComments keeps a query that starts with a comment from being taken for a flag.
func indentComments(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") && strings.ContainsAny(name, " \n") {
			args[i] = " " + arg
		}
	}
	return args
}

// readSQL returns "" for the shell.
func readSQL(args []string, needsQuery bool) (string, error) {
	switch {
	case len(args) > 1:
		return "", usagef("put the query in quotes")
	case len(args) == 0 && isTerminal(os.Stdin) && !needsQuery:
		return "", nil
	case len(args) == 0 && !isTerminal(os.Stdin), len(args) == 1 && args[0] == "-":
		text, err := io.ReadAll(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)))
		if args = []string{string(text)}; err != nil {
			return "", err
		}
	}
	if len(args) == 0 || strings.TrimSpace(args[0]) == "" {
		return "", usagef("give a query")
	}
	return args[0], nil
}

func runSQL(q *query, request duckdb.Request) error {
	progress, clearProgress := progressBar("copying")
	request.Query, request.Progress, request.Warn = q.Query, progress, func(damage error) { q.Warnf("%v", damage) }
	run, err := duckdb.Prepare(q.ctx, q.View, request)
	if clearProgress(); errors.Is(err, duckdb.ErrNotInstalled) {
		return fmt.Errorf("%w\nInstall it with `brew install duckdb`, `conda install -c conda-forge duckdb-cli` or from https://duckdb.org/install, or name it with --duckdb", err)
	} else if err != nil {
		return err
	}
	defer run.Close()
	if err := warnOfEvictedRows(q, run); err != nil {
		return err
	}
	q.View.Close() // or a shell would keep evicted chunks on the disk
	if err = run.Execute(os.Stdout); errors.Is(err, duckdb.ErrFailed) {
		return errReported
	}
	return err
}

// warnOfEvictedRows says what the tables that a run reads have only as summaries, or not at all.
func warnOfEvictedRows(q *query, run *duckdb.Run) error {
	if stats, err := q.View.Stats(q.ctx); err == nil && stats.Evicted.Chunks == 0 { // which spares a look at every session
		return nil
	}
	src, summarised := q.Source.Source, false
	reads := func(t archive.Table) bool { return slices.Contains(run.Tables, t) }
	if reads(archive.Summaries) && len(run.Tables) < len(archive.Tables()) {
		src = src.Using(store.Summaries{Use: store.WhereEvicted})
	}
	for subject, table := range []archive.Table{store.OfProfiles: archive.Samples, store.OfMarkers: archive.Markers, store.OfCounters: archive.Counters} {
		if !reads(table) {
			continue
		}
		basis, err := question.WarnOfBasisOfAllKinds(q.ctx, src, store.Subject(subject))
		if err != nil {
			return err
		}
		summarised = summarised || slices.ContainsFunc(basis.Missing, func(g analysis.Gap) bool { return g.Cause.GapCause == store.Unanswerable })
	}
	if summarised && !src.UsesSummaries() {
		q.Warnf("the table summaries has what is left of that time, and the view history adds it to the samples")
	}
	return nil
}
