package main

import (
	"cmp"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
)

// What is drawn of a series at most. JSON and CSV have all.
const (
	mostCharts = 6
	mostStarts = 8
)

func (a *app) seriesCommand() *cobra.Command {
	var question report.SeriesQuestion
	var csv bool
	cmd := &cobra.Command{
		Use:   "series",
		Short: "Draw the total, or one function, over time",
		Long: `Draw the total of the selection over time, or that of one function and all that
it calls. Restarts are marked on the axis.

In JSON and CSV, a step has the profiles that begin in it, so the steps add up
to the total of top. Snapshots, such as heap in use, are averaged over the step.`,
		Example: `  profstore series --name api --since 1d
  profstore series --function main.buildIndex --by version
  profstore series --type inuse_space --step 1h --csv`,
		PreRunE: func(*cobra.Command, []string) error {
			if csv && a.json {
				return usagef("give --csv or --json, not both")
			}
			return nil
		},
	}
	addFlags(cmd, question.Params()...)
	cmd.Flags().BoolVar(&csv, "csv", false, "print CSV")
	a.completeFunction(cmd)
	return a.readingStacks(cmd, func(q *query) error {
		width := cmp.Or(terminalWidth(), 80)
		if !csv && !a.json {
			question.Points = cmp.Or(question.Points, term.Room(width))
		}
		s, err := question.Answer(q.ctx, q.Source)
		if report.Failed(err) {
			return answerEmpty(a, q, err, s)
		}
		_ = tolerate(err)
		if len(s.Lines) == 0 || s.Total == 0 && !q.Filter.KeepsAll() {
			q.explainNoSamples()
		}
		switch {
		case a.json:
			return printJSON(s)
		case csv:
			return s.WriteCSV(os.Stdout)
		}
		drawSeries(s, width)
		return nil
	})
}

func drawSeries(s *report.Series, width int) {
	of, drawn := "", "the sum of each"
	if s.Function != "" {
		of = " for " + s.Function
	}
	chart := term.Chart{Step: s.Step, Width: width, Height: 10, Format: func(v float64) string { return s.Format(int64(math.Round(v))) }}
	height := func(p report.Point) float64 { return float64(p.Value) }
	switch {
	case s.Averaged:
		drawn = "the average of each"
	case s.HasRates:
		drawn, height = "per second profiled", func(p report.Point) float64 { return p.Rate }
	}
	explain("%s%s; steps of %s, %s", s.Summary(s.Total), of, term.Duration(s.Step), drawn)
	lines := firstOf(s.Lines, mostCharts)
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
		for _, start := range s.Starts {
			chart.Marked[start.At.Sub(chart.Start)/s.Step] = true
		}
		if fmt.Println(); s.By != "" {
			explain("%s=%s: %s", s.By, cmp.Or(line.Label, `""`), s.Format(line.Total))
		}
		fmt.Print(chart)
	}
	if more := len(s.Lines) - len(lines); more > 0 {
		explain("%s not drawn; --json and --csv have all.", term.Count(more, "smaller value"))
	}
	if gaps {
		explain("%s nothing recorded", term.GapGlyph)
	}
	for _, start := range firstOf(s.Starts, mostStarts) {
		explain("%s %s  %s", term.MarkGlyph, term.Time(start.At), describeStart(start))
	}
	if more := len(s.Starts) - mostStarts; more > 0 {
		explain("%s and %s more", term.MarkGlyph, term.Number(more))
	}
}

func describeStart(s report.Start) string {
	text := fmt.Sprintf("session %v of %s ", s.Session, s.Name)
	switch {
	case s.Restart:
		return text + "restarted"
	case len(s.NewLabels) > 0:
		return text + "began, with " + formatLabels(s.NewLabels)
	}
	return text + "began"
}

// firstOf returns at most so many items.
func firstOf[T any](items []T, most int) []T { return items[:min(most, len(items))] }
