package render

import (
	"slices"
	"strconv"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// Tree prints a tree that was made with opts, below the callers of its root if there are any.
func (s Screen) Tree(t *analysis.Tree, callers []analysis.Node, opts analysis.TreeOptions) error {
	summary := Total(t.Measure, t.Total)
	if opts.MinShare > 0 {
		summary += "; calls below " + strconv.FormatFloat(100*opts.MinShare, 'g', 10, 64) + "% are left out"
	}
	s.Explain("%s", summary)
	table := term.NewTable(">TOTAL", ">TOTAL%", ">SELF", "CALLEES")
	if opts.Inverted || callers != nil {
		table = term.NewTable(">TOTAL", ">TOTAL%", ">SELF", "CALLERS")
	}
	if callers != nil {
		s.addNodes(table, t, callers)
		table.Add()
		table.Add("TOTAL", "TOTAL%", "SELF", "CALLEES")
	}
	s.addNodes(table, t, t.Nodes)
	table.Fit(s.Columns)
	return table.Print(s)
}

// addNodes indents only where the tree branches, since stacks are deeper than terminals are
// wide. Past a third of the terminal, the outer branches scroll out to the left.
func (s Screen) addNodes(table *term.Table, t *analysis.Tree, nodes []analysis.Node) {
	hasNext, open := make([]bool, len(nodes)), map[int]bool{}
	for i, n := range slices.Backward(nodes) {
		hasNext[i], open[n.Depth], open[n.Depth+1] = open[n.Depth], true, false
	}
	indents := []string{""} // by depth
	most := s.Columns / 6 * 2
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
			self = Value(t.Measure, n.Self)
		}
		table.Add(Value(t.Measure, n.Total), term.Percent(n.Total, t.Total), self, own+n.Name)
	}
}
