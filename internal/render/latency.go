package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/term"
)

// What is shown of a latency at most. JSON has all.
const (
	mostLatencyRows = 30
	widestTrend     = 16
)

const trendHeading = "P99 TREND"

// LatencyTotal sums up a latency in a sentence.
func LatencyTotal(l *events.Latency) string {
	t := &l.Total
	return fmt.Sprintf("%s, %s a second, %s failed; steps of %s", term.Count(t.Count, "request"), Rate(t.Rate), term.Number(t.Errors), term.Duration(l.Step))
}

// LatencyCells returns the count, rate, errors, p50, p99 and maximum.
func LatencyCells(s *events.LatencyStats) [6]string {
	cells := [6]string{term.Number(s.Count), Rate(s.Rate) + "/s", term.Number(s.Errors)}
	if s.Count > 0 {
		cells[3], cells[4], cells[5] = term.Duration(s.P50), term.Duration(s.P99), term.Duration(s.Max)
	}
	return cells
}

// Latency draws the total over time, and lists the lines.
func (s Screen) Latency(l *events.Latency) error {
	total := &l.Total
	s.Explain("%s", LatencyTotal(l))
	if total.Count > 0 {
		s.latencyCharts(l)
	}
	table := term.NewTable(">COUNT", ">RATE", ">ERRORS", ">P50", ">P99", ">MAX", trendHeading, strings.ToUpper(l.By))
	table.Fold(s.Columns)
	lines := firstOf(l.Lines, mostLatencyRows)
	width := s.trendWidth(lines)
	for _, line := range lines {
		cells := LatencyCells(&line.LatencyStats)
		table.Add(append(cells[:], trend(line.Points, width), cmp.Or(line.Label, `""`))...)
	}
	s.Say("")
	err := table.Print(s)
	if more := len(l.Lines) - mostLatencyRows; more > 0 {
		s.Explain("%s not listed; --json has all.", term.Count(more, "smaller value"))
	}
	if len(l.Basis.Summarised) == 0 && slices.ContainsFunc(l.Total.Points, func(p events.LatencyPoint) bool { return p.Summarised }) {
		s.Explain("For speed, percentiles come from summaries, and are within 1%%. --exact reads every record.")
	}
	if slices.ContainsFunc(l.Basis.Summarised, func(of analysis.Stretch) bool { return of.Width > l.Step }) {
		s.Explain("A summary that reaches several steps is spread evenly over them.")
	}
	if total.Unfinished > 0 {
		s.Explain("Left out: %s with no end, which `profstore slow` lists.", term.Count(total.Unfinished, "request"))
	}
	return err
}

// trendWidth gives up some of the trend's room if that keeps each label on its row.
func (s Screen) trendWidth(lines []events.LatencyLine) int {
	if s.Columns == 0 {
		return widestTrend
	}
	const gaps = 7 * len("  ")
	widths, label := [6]int{len("COUNT"), len("RATE"), len("ERRORS")}, 0
	for _, line := range lines {
		for i, cell := range LatencyCells(&line.LatencyStats) {
			widths[i] = max(widths[i], term.Width(cell), len("P50"))
		}
		label = max(label, term.Width(line.Label))
	}
	room := s.Columns - gaps - label
	for _, width := range widths {
		room -= width
	}
	return min(max(room, len(trendHeading)), widestTrend)
}

func (s Screen) latencyCharts(l *events.Latency) {
	points := l.Total.Points
	draw := func(title string, format func(float64) string, height func(events.LatencyPoint) float64) {
		chart := term.Chart{Start: points[0].Time, Step: l.Step, Marked: make([]bool, len(points)), Format: format, Width: s.chartWidth(), Height: 4}
		for _, p := range points {
			if chart.Values, chart.Top = append(chart.Values, height(p)), max(chart.Top, height(p)); p.Empty {
				chart.Values[len(chart.Values)-1] = math.NaN()
			}
		}
		if chart.Top > 0 {
			s.Say("\n%s", title)
			fmt.Fprint(s, chart)
		}
	}
	length := func(v float64) string { return term.Duration(time.Duration(v)) }
	draw("p50: "+term.Duration(l.Total.P50), length, func(p events.LatencyPoint) float64 { return float64(p.P50) })
	draw("p99: "+term.Duration(l.Total.P99)+", and the slowest took "+term.Duration(l.Total.Max), length, func(p events.LatencyPoint) float64 { return float64(p.P99) })
	draw("Requests a second", Rate, func(p events.LatencyPoint) float64 { return p.Rate })
	draw("Errors in each step", Rate, func(p events.LatencyPoint) float64 { return float64(p.Errors) })
	if slices.ContainsFunc(points, func(p events.LatencyPoint) bool { return p.Empty }) {
		s.Explain("%s nothing recorded", term.GapGlyph)
	}
}

// Rate words a rate. It keeps three digits, or all before the point.
func Rate(v float64) string {
	if v >= 100 {
		return term.Number(int64(math.Round(v)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // it is a number
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// trend draws the highest p99 of each stretch of the points, and a gap where there was no request.
func trend(points []events.LatencyPoint, width int) string {
	levels := slices.Repeat([]int64{-1}, min(len(points), width))
	for i, p := range points {
		if at := i * len(levels) / len(points); p.Max > 0 {
			levels[at] = max(levels[at], int64(p.P99))
		}
	}
	return term.Sparkline(levels)
}
