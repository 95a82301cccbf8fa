package term

import (
	"math"
	"slices"
	"strings"
	"time"
)

// A Chart draws values over time as columns.
type Chart struct {
	Start  time.Time
	Step   time.Duration
	Values []float64 // NaN where there is none
	Marked []bool    // the steps to point at

	Top    float64 // the value of a full column
	Format func(float64) string

	Width, Height int
}

// The glyphs of a Chart that need explaining.
const (
	MarkGlyph = "▲"
	GapGlyph  = "·"
)

const scaleWidth = 9

// Room returns how many steps fit side by side in a chart of a width.
func Room(width int) int { return max(width-scaleWidth-2, 20) }

// String draws the chart. Steps that do not fit continue in further ones below.
func (c Chart) String() string {
	var b strings.Builder
	room := Room(c.Width)
	each := min(max(room/max(len(c.Values), 1), 1), 6)
	for from := 0; from < len(c.Values); from += room {
		c.panel(&b, from, min(from+room, len(c.Values)), each)
	}
	return b.String()
}

// panel draws the steps [from, to), each so many columns wide.
func (c Chart) panel(b *strings.Builder, from, to, each int) {
	line := func(scale, rest string) {
		b.WriteString(strings.TrimRight(strings.Repeat(" ", max(scaleWidth-Width(scale), 0))+scale+" "+rest, " ") + "\n")
	}
	for row := c.Height; row > 0; row-- {
		scale, cells := "", "│"
		if row == c.Height || 2*row == c.Height {
			scale, cells = c.Format(c.Top*float64(row)/float64(c.Height)), "┤"
		}
		for _, v := range c.Values[from:to] {
			cells += strings.Repeat(c.glyph(v, row), each)
		}
		line(scale, cells)
	}
	axis := "└"
	for _, marked := range c.Marked[from:to] {
		first := "─"
		if marked {
			first = MarkGlyph
		}
		axis += first + strings.Repeat("─", each-1)
	}
	line("0", axis)

	times := " "
	for i := from; i < to; i++ {
		label, column := c.Start.Add(time.Duration(i)*c.Step).Local().Format(c.layout()), 1+(i-from)*each
		if i == from || column >= len(times)+4 && column+len(label) <= 1+Room(c.Width) {
			times += strings.Repeat(" ", column-len(times)) + label
		}
	}
	line("", times)
}

func (c Chart) glyph(v float64, row int) string {
	switch {
	case math.IsNaN(v) && row == 1:
		return GapGlyph
	case math.IsNaN(v) || v <= 0:
		return " "
	}
	eighths := max(int(math.Round(v/c.Top*float64(8*c.Height))), 1) - 8*(row-1)
	return string([]rune(" ▁▂▃▄▅▆▇█")[min(max(eighths, 0), 8)])
}

func (c Chart) layout() string {
	switch {
	case c.Step >= 24*time.Hour:
		return time.DateOnly
	case c.Step.Hours()*float64(len(c.Values)) > 24:
		return "Jan 2 15:04"
	case c.Step >= time.Minute:
		return "15:04"
	case c.Step >= time.Second:
		return time.TimeOnly
	}
	return "15:04:05.000"
}

// Sparkline draws levels from zero, so that a flat line looks flat. A negative one is a gap.
func Sparkline(levels []int64) string {
	bars, highest := []rune("▁▂▃▄▅▆▇█"), slices.Max(append([]int64{1}, levels...))
	var line strings.Builder
	for _, v := range levels {
		if v < 0 {
			line.WriteString(GapGlyph)
		} else {
			line.WriteRune(bars[int(float64(v)/float64(highest)*float64(len(bars)-1)+0.5)])
		}
	}
	return line.String()
}
