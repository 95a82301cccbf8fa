package term_test

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/term"
)

func TestNamesLoseWhatTellsLeastFirst(t *testing.T) {
	const name = "github.com/acme/shop/cart.(*Cache[go.shape.struct { a/b.C }]).Lookup"
	for columns, want := range map[int]string{
		80: name, 50: "github.com/acme/shop/cart.(*Cache[…]).Lookup", 30: "cart.(*Cache[…]).Lookup", 13: "cart…).Lookup",
	} {
		if got := term.Shorten(name, columns); got != want {
			t.Errorf("in %d columns, got %s, want %s", columns, got, want)
		}
	}
	for columns := 1; columns < 20; columns++ {
		if got := term.Shorten("関数の名前がとても長い👍🏽", columns); term.Width(got) > columns {
			t.Errorf("%s does not fit %d columns", got, columns)
		}
	}
}

func TestTableFitsATerminalAndKeepsBranches(t *testing.T) {
	table := term.NewTable(">N", "NAME")
	table.Add("1", "│ └ example.com/a/pkg.Function")
	table.Fit(25)
	var out strings.Builder
	if err := table.Print(&out); err != nil || out.String() != "N  NAME\n1  │ └ pkg.Function\n" {
		t.Error(out.String(), err)
	}
}

func TestWrapKeepsTheIndent(t *testing.T) {
	if got := term.Wrap("  one two three", 10); got != "  one two\n  three" {
		t.Errorf("%q", got)
	}
}

func TestChartTellsGapsFromZerosAndFitsItsWidth(t *testing.T) {
	chart := term.Chart{
		Start: time.Date(2020, 1, 1, 9, 0, 0, 0, time.Local), Step: time.Minute,
		Values: []float64{8, 0, math.NaN(), 0.01, 6}, Marked: []bool{false, false, false, true, false},
		Top: 8, Format: func(v float64) string { return strconv.Itoa(int(v)) }, Width: 31, Height: 2,
	}
	const want = `        8 ┤████            ▄▄▄▄
        4 ┤████    ····▁▁▁▁████
        0 └────────────▲───────
           09:00       09:03
`
	if got := chart.String(); got != want {
		t.Errorf("\n%s", got)
	}
	chart.Values, chart.Marked = make([]float64, 100), make([]bool, 100)
	for line := range strings.Lines(chart.String()) {
		if term.Width(line) > chart.Width {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestALongLastCellIsFoldedAndNothingIsLost(t *testing.T) {
	const text = "one two three four five six seven eight nine ten"
	for columns, want := range map[int]string{
		0:  "first   " + text + "\nsecond  short\n",
		44: "first   one two three four five six seven\n        eight nine ten\nsecond  short\n",
		30: "first\n    one two three four five\n    six seven eight nine ten\nsecond  short\n",
	} {
		table := term.NewTable()
		table.Fold(columns)
		table.Add("first", text)
		table.Add("second", "short")
		var got strings.Builder
		if err := table.Print(&got); err != nil || got.String() != want {
			t.Errorf("in %d columns, got %v and\n%s", columns, err, &got)
		}
	}
}
