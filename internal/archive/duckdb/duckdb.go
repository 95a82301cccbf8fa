// Package duckdb answers SQL about a store, with the user's own duckdb and the archive's tables.
//
// DuckDB reads Parquet, so the chunks that a query needs are copied as that into a cache. Records
// never change and leave the store a chunk at a time, so a copy is good for as long as its chunk has
// the same sessions. Each run links its files into a folder of its own, and so needs no lock.
package duckdb

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/profstore/profstore/internal/archive"
	"github.com/profstore/profstore/store"
)

// ErrNotInstalled means that the program cannot be found.
var ErrNotInstalled = errors.New("SQL needs DuckDB's command, 1.3 or later")

// ErrFailed means that DuckDB has failed and has said why, or that nobody reads its answer any more.
var ErrFailed = errors.New("DuckDB failed")

// A Request is one run of DuckDB.
type Request struct {
	Program string
	Args    []string // of DuckDB's own
	SQL     string   // or "" for its shell
	JSON    bool     // print the rows of one SELECT as a list of objects
	AllRows bool     // print a long result whole

	Cache    Cache
	Query    store.Query
	Warn     func(error)           // is told of damage
	Progress func(done, total int) // of the copying
}

// A Run is a Request whose files are ready. It no longer needs the store.
type Run struct {
	Request
	// Tables are those that the SQL may read.
	Tables  []archive.Table
	program string
	work    *workFolder
}

// Prepare copies what the request needs of a view. The Run must be closed.
func Prepare(ctx context.Context, view *store.View, r Request) (_ *Run, err error) {
	run := &Run{Request: r}
	if run.program, err = exec.LookPath(r.Program); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotInstalled, err)
	}
	if run.work, err = r.Cache.begin(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			run.Close()
		}
	}()
	var views []string
	views, run.Tables = viewsFor(r.SQL)
	c, err := newCopier(ctx, view, run)
	if err != nil {
		return nil, err
	}
	if err := c.copyTables(ctx); err != nil {
		return nil, err
	}
	return run, os.WriteFile(run.work.path("views.sql"), []byte(run.setUp(views, c.filter)), 0o600)
}

// Close removes the run's files, and brings the cache back within its bounds.
func (r *Run) Close() {
	r.work.remove()
	r.Cache.trim()
}

// Execute runs DuckDB on the process's standard input and error.
func (r *Run) Execute(out io.Writer) error {
	args, script := []string{"-cmd", ".read " + quoteArgument(r.work.path("views.sql"))}, r.SQL+"\n;\n"
	if r.JSON { // its own JSON has sums and booleans as strings, and is not JSON if there are no rows
		args, script = append(args, "-list", "-noheader"), fmt.Sprintf("SELECT to_json(\"a row\") FROM query(%s) \"a row\";\n", quote(r.SQL))
	} else if r.AllRows {
		script = ".maxrows -1\n" + script
	}
	if args = append(args, r.Args...); r.SQL != "" {
		if err := os.WriteFile(r.work.path("query.sql"), []byte(script), 0o600); err != nil {
			return err
		}
		args = slices.Concat([]string{"-no-init", "-bail"}, args, []string{"-f", r.work.path("query.sql")})
	}
	cmd := exec.Command(r.program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, out, os.Stderr
	if !r.JSON {
		return r.wait(cmd)
	}
	rows, pipe := io.Pipe()
	listed := make(chan error)
	go func() { listed <- writeList(out, rows) }()
	cmd.Stdout = pipe
	err := r.wait(cmd)
	_ = pipe.CloseWithError(err) // it cannot fail
	if unwritten := <-listed; !errors.Is(unwritten, syscall.EPIPE) {
		return cmp.Or(unwritten, err)
	}
	return ErrFailed
}

// wait passes on the signals that end a run. In the shell, an interrupt only ends a query, and the
// terminal has sent it there too.
func (r *Run) wait(cmd *exec.Cmd) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			if s == os.Interrupt && r.SQL == "" {
				continue
			}
			if _, _ = cmd.Process.Kill(), <-ended; s == syscall.SIGPIPE { // it may have ended already
				return ErrFailed
			}
			return context.Canceled
		case err := <-ended:
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && (exit.Exited() || exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGPIPE) {
				return ErrFailed
			}
			return err
		}
	}
}

// writeList joins lines of JSON. It leaves the list open if they end in an error.
func writeList(to io.Writer, rows *io.PipeReader) error {
	defer rows.Close()
	textOrNonNumber := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
	in, out, before, end := bufio.NewReader(rows), bufio.NewWriter(to), "[\n", "[]"
	for {
		row, err := in.ReadString('\n')
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(out, end)
		}
		if err != nil {
			return out.Flush()
		}
		if strings.Contains(row, "NaN") || strings.Contains(row, "Infinity") { // which JSON has no number for
			row = textOrNonNumber.ReplaceAllStringFunc(row, func(found string) string {
				if found[0] != '"' {
					return "null"
				}
				return found
			})
		}
		if _, err := fmt.Fprint(out, before, "  ", strings.TrimSpace(row)); err != nil {
			return err
		}
		before, end = ",\n", "\n]"
	}
}

// quote returns a string of SQL.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// quoteArgument returns an argument of one of the shell's own commands.
func quoteArgument(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.ToSlash(path)) + `"`
}
