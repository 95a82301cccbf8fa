package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/exporter"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type diffOptions struct {
	question.Diff
	format, path string
	gate         bool
	failOver     selection.Percentage
}

func (a *app) diffCommand() *cobra.Command {
	var opts diffOptions
	cmd := &cobra.Command{
		Use:   "diff",
		Short: "Compare the selection with a base",
		Long: `Compare the selection with a base, function by function, and say which changes
exceed noise and which function is responsible.

The base is the selection with the parts that the --base flags replace. A base
label replaces the matchers of its key. Sessions and the window are never passed
on. The base is scaled to the selection's duration, unless --normalize says not.`,
		Example: `  profstore diff --name api --label version=1.5 --base-label version=1.4
  profstore diff --since 1h --base-since 25h --base-until 24h -o diff.svg
  profstore diff --session last --base-session 12 --fail-over 5`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			opts.gate = cmd.Flags().Changed("fail-over")
			return opts.check(a.json)
		},
	}
	addFlags(cmd, opts.Params()...)
	flags := cmd.Flags()
	flags.Var(&opts.failOver, "fail-over", "exit 1 if a function or the total grew, beyond noise, by more than this `percent` of the base's total")
	flags.StringVarP(&opts.path, "output", "o", "", "write the diff to this `file`, or - for standard output")
	flags.StringVar(&opts.format, "format", "", "that file's `format`: pprof or svg (default: by its name, or pprof)")
	a.completeBase(cmd)
	return a.readingStacks(cmd, func(q *query) error { return a.diff(q, opts) })
}

func (o *diffOptions) check(json bool) error {
	if o.Base.IsZero() {
		return usagef("say what to compare with: give --base-session, --base-label, --base-name, --base-since or --base-until")
	}
	switch {
	case o.format == "" && o.path == "":
	case o.format == "" && strings.HasSuffix(strings.ToLower(o.path), ".svg"):
		o.format = "svg"
	case o.format == "":
		o.format = "pprof"
	case o.format != "pprof" && o.format != "svg":
		return usagef("format %q: choose pprof or svg", o.format)
	case o.path == "":
		o.path = "-"
	}
	if o.path == "-" && json {
		return usagef("--json and the %s file cannot share standard output: give -o FILE", o.format)
	}
	if o.path == "-" && o.format == "pprof" && isTerminal(os.Stdout) {
		return usagef("the pprof format is binary: give -o FILE, or use a pipe")
	}
	return nil
}

func (a *app) diff(q *query, opts diffOptions) (err error) {
	if err := q.checkOutput(opts.path); err != nil {
		return err
	}
	d, err := opts.Answer(q.ctx, q.Source)
	if errors.Is(err, store.ErrNoData) { // a gate must not pass for want of data
		if errors.Is(err, analysis.ErrNoBase) {
			note("profstore: %s", term.Clean(err.Error()))
		}
		q.explainEmpty()
		return errReported
	}
	if err := tolerate(err); err != nil {
		return err
	}
	if err := writeDiff(q, d.Whole, opts); err != nil {
		return err
	}
	if opts.path != "-" {
		if err := a.printDiff(d, opts); err != nil {
			return err
		}
	}
	if f, over := d.Whole.Over(float64(opts.failOver)); over && opts.gate {
		return fmt.Errorf("%s grew by %s, which is %s of the base's total and over the limit of %v%%",
			term.Clean(cmp.Or(f.Name, "the total")), render.Value(d.Measure, f.Delta), term.Percent(f.Delta, d.Base), &opts.failOver)
	}
	return nil
}

func writeDiff(q *query, d *analysis.Diff, opts diffOptions) error {
	if opts.format == "" {
		return nil
	}
	format, err := exporter.Named(opts.format)
	if err != nil {
		return err
	}
	write, err := format.PrepareDiff(q.ctx, d)
	if write == nil {
		return err
	}
	return writeOutput(opts.path, write)
}

func (a *app) printDiff(d *question.DiffAnswer, opts diffOptions) error {
	if a.json {
		return printJSON(d)
	}
	return screen().Diff(d.Whole, d.Functions, opts.Normalization)
}
