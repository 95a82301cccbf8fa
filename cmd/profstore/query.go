package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

// A query is one run of a reading command.
type query struct {
	question.Source
	ctx  context.Context
	args []string
}

// reading gives cmd the selection flags, and has it run on a read-only store.
func (a *app) reading(cmd *cobra.Command, run func(*query) error) *cobra.Command {
	return a.readingBy(&selection.Spec{}, cmd, run)
}

// readingStacks is reading for a command that adds up stacks, and so can filter them.
func (a *app) readingStacks(cmd *cobra.Command, run func(*query) error) *cobra.Command {
	var spec selection.Spec
	addSelection(cmd, spec.StackParams())
	return a.readingBy(&spec, cmd, run)
}

func (a *app) readingBy(spec *selection.Spec, cmd *cobra.Command, run func(*query) error) *cobra.Command {
	addSelection(cmd, spec.Params())
	a.completeSelection(cmd)
	if cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction = noArguments, cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		src, err := question.NewSource(*spec, time.Now())
		if err != nil {
			return usageError{err}
		}
		deferFirstCollection()
		err = a.ask(&query{src, cmd.Context(), args}, run)
		if _, misuse := errors.AsType[selection.Error](err); misuse {
			return usageError{err}
		}
		return err
	}
	return cmd
}

// ask runs a query on one view of the store, so that the parts of its answer agree.
func (a *app) ask(q *query, run func(*query) error) error {
	return a.withStore(readOnly, func(st *store.Store) error {
		view, err := st.View(q.ctx)
		if err != nil {
			return err
		}
		defer view.Close()
		q.Store, q.View, q.Warn = st, view, func(text string) { note("warning: %s", text) }
		if err := question.WarnOfGoneSessions(q.ctx, q.Source.Source); err != nil {
			return err
		}
		return run(q)
	})
}

func addSelection(cmd *cobra.Command, params []selection.Param) {
	addFlags(cmd, params...)
	for _, p := range params {
		cmd.Flags().Lookup(p.Name).Annotations = map[string][]string{selects: {}}
	}
}

// addFlags gives cmd a flag for each of params.
func addFlags(cmd *cobra.Command, params ...selection.Param) {
	for _, p := range params {
		flag := cmd.Flags().VarPF(p.Value, p.Name, p.Short, p.Usage)
		if p.Value.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
		if choice, ok := p.Value.(selection.Choice); ok {
			_ = cmd.RegisterFlagCompletionFunc(p.Name, cobra.FixedCompletions(choice.Words, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

// tolerate prints the error that comes with a partial answer as a warning, and returns any other.
func tolerate(err error) error {
	return analysis.Tolerate(err, func(damage error) { note("warning: %v", damage) })
}
