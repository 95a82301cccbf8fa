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
		err = a.withStore(readOnly, func(st *store.Store) error {
			src.Store, src.Warn = st, func(text string) { note("warning: %s", text) }
			return run(&query{src, cmd.Context(), args})
		})
		if _, misuse := errors.AsType[selection.Error](err); misuse {
			return usageError{err}
		}
		return err
	}
	return cmd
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
