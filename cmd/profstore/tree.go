package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/question"
)

func (a *app) treeCommand() *cobra.Command {
	var asked question.Tree
	cmd := &cobra.Command{
		Use:   "tree",
		Short: "Show the call tree, or one function's callers and callees",
		Long: `Show the call tree of the selection. A function's only callee is listed straight
below it, and the tree branches where there are several.

With --invert, the roots are the functions in which samples end, and below each
are its callers. With --function, both the callers and the callees of that one
function are shown.`,
		Example: `  profstore tree --name api --since 2h
  profstore tree --invert --depth 4
  profstore tree --function runtime.mallocgc --depth 3`,
	}
	addFlags(cmd, asked.Params()...)
	a.completeFunction(cmd)
	return a.readingStacks(cmd, func(q *query) error { return a.printTree(q, &asked) })
}

func (a *app) printTree(q *query, opts *question.Tree) error {
	answer, err := opts.Answer(q.ctx, q.Source)
	if analysis.Failed(err) {
		return answerEmpty(a, q, err, answer)
	}
	_ = tolerate(err)
	if len(answer.Nodes) == 0 && answer.Total == 0 {
		q.explainNoSamples()
	}
	if a.json {
		return printJSON(answer)
	}
	return screen().Tree(answer.Tree, answer.Callers, opts.TreeOptions)
}
