package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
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
	var request exporter.Request
	names := strings.Join(exporter.Names(), ", ")
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write the selection for another tool",
		Long: `Write the selection for another tool.

pprof, folded and svg are one profile, merged as for top. A pprof file has every
type of the chosen kind, unless --type names one. svg is a flame graph. firefox
and jsonl are timelines, with each sample, marker and counter at its own time.
otlp and otlp-json are OpenTelemetry's profiles, with a resource for each session.
trace is a Go execution trace, for go tool trace. bundle is whole sessions, with
their log lines and crash reports, for import into another store.`,
		Example: `  profstore export --name api --since 1d -o api.pb.gz && go tool pprof api.pb.gz
  profstore export --session last -o last.svg
  profstore export --session 12 -o crash.bundle
  profstore export --request 3-dgs1vq8kx2c4 -o slow.trace && go tool trace slow.trace
  profstore export --name api --since 7d --kind cpu -o default.pgo`,
		PreRunE: func(*cobra.Command, []string) error {
			if formatName == "otlp" && strings.EqualFold(filepath.Ext(path), ".json") {
				formatName = "otlp-json"
			}
			if format = exporter.ForFile(path); formatName != "" {
				var err error
				if format, err = exporter.Named(formatName); err != nil {
					return usageError{err}
				}
			}
			if path == "-" && format.Binary && isTerminal(os.Stdout) {
				return usagef("the %s format is binary: give -o FILE, or use a pipe", format.Name)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&formatName, "format", "", "the `format`: "+names+" (default: by the file's name, or pprof)")
	cmd.Flags().StringVarP(&path, "output", "o", "-", "the `file` to write, or - for standard output")
	addFlags(cmd, request.Params()...)
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(exporter.Names(), cobra.ShellCompDirectiveNoFileComp))
	return a.readingStacks(cmd, func(q *query) error { return a.export(q, format, path, request) })
}

func (a *app) export(q *query, format exporter.Format, path string, request exporter.Request) error {
	if err := q.checkOutput(path); err != nil {
		return err
	}
	write, err := format.Prepare(q.ctx, request.Of(q.Source.Source))
	if err := tolerate(err); err != nil && !errors.Is(err, store.ErrNoData) {
		return err
	}
	if write == nil {
		q.explainEmpty()
		return errReported
	}
	switch err := writeOutput(path, write); {
	case err != nil || path == "-":
		return err
	case a.json:
		return printJSON(exportJSON{File: path, Format: format.Name})
	case isTerminal(os.Stderr): // a name such as x.png says nothing of the format
		note("Wrote %s in the %s format.", path, format.Name)
	}
	return nil
}

// writeOutput writes to a file, or for "-" to standard output.
func writeOutput(path string, write func(io.Writer) error) error {
	if path == "-" {
		return tolerate(write(os.Stdout))
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(tolerate(write(f)), f.Close())
}

// checkOutput refuses a path that would overwrite a part of the store.
func (q *query) checkOutput(path string) error {
	same := func(a, b string) bool {
		statA, errA := os.Stat(a)
		statB, errB := os.Stat(filepath.Join(q.Store.Dir(), b))
		return errA == nil && errB == nil && os.SameFile(statA, statB)
	}
	if path != "" && path != "-" && (same(path, "meta") || same(path, "index.db") || same(filepath.Dir(path), "chunks") || same(filepath.Dir(path), "summaries")) {
		return usagef("%s is one of the store's own files; give -o another name", path)
	}
	return nil
}
