package render

import (
	"cmp"
	"fmt"
	"math"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// What is drawn of a series at most. JSON and CSV have all.
const (
	mostCharts = 6
	mostStarts = 8
)

// ChartSteps returns how many steps of a series fit side by side.
func (s Screen) ChartSteps() int { return term.Room(s.chartWidth()) }

func (s Screen) chartWidth() int { return cmp.Or(s.Columns, 80) }

// Series draws a chart of each of the largest lines.
func (s Screen) Series(series *analysis.Series) {
	of, drawn := "", "the sum of each"
	if series.Function != "" {
		of = " for " + series.Function
	}
	chart := term.Chart{Step: series.Step, Width: s.chartWidth(), Height: 10, Format: func(v float64) string { return Value(series.Measure, int64(math.Round(v))) }}
	height := func(p analysis.Point) float64 { return float64(p.Value) }
	switch {
	case series.Averaged:
		drawn = "the average of each"
	case series.HasRates:
		drawn, height = "per second profiled", func(p analysis.Point) float64 { return p.Rate }
	}
	s.Explain("%s%s; steps of %s, %s", Total(series.Measure, series.Total), of, term.Duration(series.Step), drawn)
	lines := firstOf(series.Lines, mostCharts)
	if len(lines) > 1 {
		chart.Height = 4
	}
	for _, line := range lines {
		for _, p := range line.Points {
			chart.Top = max(chart.Top, height(p))
		}
	}
	gaps := false
	for _, line := range lines {
		chart.Start, chart.Values, chart.Marked = line.Points[0].Time, nil, make([]bool, len(line.Points))
		for _, p := range line.Points {
			if chart.Values = append(chart.Values, height(p)); p.Empty {
				chart.Values[len(chart.Values)-1], gaps = math.NaN(), true
			}
		}
		for _, start := range series.Starts {
			chart.Marked[start.At.Sub(chart.Start)/series.Step] = true
		}
		if fmt.Fprintln(s); series.By != "" {
			s.Explain("%s=%s: %s", series.By, cmp.Or(line.Label, `""`), Value(series.Measure, line.Total))
		}
		fmt.Fprint(s, chart)
	}
	if more := len(series.Lines) - len(lines); more > 0 {
		s.Explain("%s not drawn; --json and --csv have all.", term.Count(more, "smaller value"))
	}
	if gaps {
		s.Explain("%s nothing recorded", term.GapGlyph)
	}
	for _, start := range firstOf(series.Starts, mostStarts) {
		s.Explain("%s %s  %s", term.MarkGlyph, term.Time(start.At), DescribeStart(start))
	}
	if more := len(series.Starts) - mostStarts; more > 0 {
		s.Explain("%s and %s more", term.MarkGlyph, term.Number(more))
	}
}

// DescribeStart says which run began, as in "session 2 of api restarted".
func DescribeStart(s analysis.Start) string {
	text := fmt.Sprintf("session %v of %s ", s.Session, s.Name)
	switch {
	case s.Restart:
		return text + "restarted"
	case len(s.NewLabels) > 0:
		return text + "began, with " + Labels(s.NewLabels)
	}
	return text + "began"
}
