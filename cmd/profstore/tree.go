package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
)

func (a *app) treeCommand() *cobra.Command {
	var question report.TreeQuestion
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
	addFlags(cmd, question.Params()...)
	a.completeFunction(cmd)
	return a.readingStacks(cmd, func(q *query) error { return a.printTree(q, &question) })
}

func (a *app) printTree(q *query, opts *report.TreeQuestion) error {
	answer, err := opts.Answer(q.ctx, q.Source)
	if report.Failed(err) {
		return answerEmpty(a, q, err, answer)
	}
	_ = tolerate(err)
	if len(answer.Nodes) == 0 && answer.Total == 0 {
		q.explainNoSamples()
	}
	if a.json {
		return printJSON(answer)
	}
	summary := answer.Summary(answer.Total)
	if opts.MinShare > 0 {
		summary += "; calls below " + (*selection.Percentage)(&opts.MinShare).String() + "% are left out"
	}
	explain("%s", summary)
	table := term.NewTable(">TOTAL", ">TOTAL%", ">SELF", "CALLEES")
	if opts.Inverted || answer.Callers != nil {
		table = term.NewTable(">TOTAL", ">TOTAL%", ">SELF", "CALLERS")
	}
	if answer.Callers != nil {
		addNodes(table, answer.Tree, answer.Callers)
		table.Add()
		table.Add("TOTAL", "TOTAL%", "SELF", "CALLEES")
	}
	addNodes(table, answer.Tree, answer.Nodes)
	table.Fit(terminalWidth())
	return table.Print(os.Stdout)
}

// addNodes indents only where the tree branches, since stacks are deeper than terminals are
// wide. Past a third of the terminal, the outer branches scroll out to the left.
func addNodes(table *term.Table, t *report.Tree, nodes []report.Node) {
	hasNext, open := make([]bool, len(nodes)), map[int]bool{}
	for i, n := range slices.Backward(nodes) {
		hasNext[i], open[n.Depth], open[n.Depth+1] = open[n.Depth], true, false
	}
	indents := []string{""} // by depth
	most := terminalWidth() / 6 * 2
	for i, n := range nodes {
		indent := indents[n.Depth]
		own, below := indent, indent
		switch isFirst := i == 0 || nodes[i-1].Depth < n.Depth; {
		case hasNext[i]:
			own, below = indent+"├ ", indent+"│ "
		case !isFirst:
			own, below = indent+"└ ", indent+"  "
		}
		indents = append(indents[:n.Depth+1], below)
		if glyphs := []rune(own); most > 0 && len(glyphs) > most {
			own = "┊ " + string(glyphs[len(glyphs)-most+2:])
		}
		self := ""
		if n.Self != 0 {
			self = t.Format(n.Self)
		}
		table.Add(t.Format(n.Total), term.Percent(n.Total, t.Total), self, own+n.Name)
	}
}
