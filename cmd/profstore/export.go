package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/exporter"
	"github.com/profstore/profstore/store"
)

type exportJSON struct {
	File   string `json:"file"`
	Format string `json:"format"`
}

func (a *app) exportCommand() *cobra.Command {
	var formatName, path string
	var format exporter.Format
	var redact bool
	names := strings.Join(exporter.Names(), ", ")
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the selection for another tool",
		Long: `Write the selection for another tool.

pprof and folded are one profile, merged as for top. A pprof file has every type of
the chosen kind, unless --type names one. firefox and jsonl are timelines, with each
sample, marker and counter at its own time.`,
		Example: `  profstore export --name api --since 1d -o api.pb.gz && go tool pprof api.pb.gz
  profstore export --session last --format folded | flamegraph.pl > last.svg`,
		PreRunE: func(*cobra.Command, []string) error {
			if format = exporter.ForFile(path); formatName != "" {
				i := slices.Index(exporter.Names(), formatName)
				if i < 0 {
					return usagef("format %q: choose one of %s", formatName, names)
				}
				format = exporter.Formats[i]
			}
			if path == "-" && format.Binary && isTerminal(os.Stdout) {
				return usagef("the %s format is binary: give -o FILE, or use a pipe", format.Name)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&formatName, "format", "", "one of "+names+" (default: by the file's name, or pprof)")
	cmd.Flags().StringVarP(&path, "output", "o", "-", "the `file` to write, or - for standard output")
	cmd.Flags().BoolVar(&redact, "redact", false, "leave out the fields of markers that hold URLs and file paths")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(exporter.Names(), cobra.ShellCompDirectiveNoFileComp))
	return a.reading(cmd, func(q *query) error { return a.export(q, format, path, redact) })
}

func (a *app) export(q *query, format exporter.Format, path string, redact bool) error {
	if q.holdsPath(path) {
		return usagef("%s is one of the store's own files; give -o another name", path)
	}
	warn := func(text string) { note("warning: %s", text) }
	write, err := format.Prepare(q.ctx, exporter.Request{Store: q.st, Query: q.Query, Redact: redact, Warn: warn})
	if err := tolerate(err); err != nil && !errors.Is(err, store.ErrNoData) {
		return err
	}
	if write == nil {
		q.explainEmpty()
		return errReported
	}
	if path == "-" {
		return write(os.Stdout)
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := errors.Join(write(f), f.Close()); err != nil || !a.json {
		return err
	}
	return printJSON(exportJSON{File: path, Format: format.Name})
}

// holdsPath reports whether writing to path would overwrite a part of the store.
func (q *query) holdsPath(path string) bool {
	same := func(a, b string) bool {
		statA, errA := os.Stat(a)
		statB, errB := os.Stat(filepath.Join(q.st.Dir(), b))
		return errA == nil && errB == nil && os.SameFile(statA, statB)
	}
	return same(path, "meta") || same(path, "index.db") || same(filepath.Dir(path), "chunks")
}
