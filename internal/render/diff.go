package render

import (
	"fmt"
	"math"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// largeChange is the share of the base past which "within noise" would read as "much the same", and mislead.
const largeChange = 0.25

// DiffVerdict sums up a diff in sentences. allListed says that the reader sees the functions within noise too.
func DiffVerdict(d *analysis.Diff, asked analysis.Normalization, allListed bool) []string {
	differing, significant := len(d.Functions), d.CountSignificant()
	verdict := map[bool]string{true: "beyond noise", false: "within noise"}[d.Significant]
	if !d.Significant && math.Abs(float64(d.Delta)) > largeChange*math.Abs(float64(d.Base)) {
		verdict = "but the samples are too few or too uneven to tell that from noise"
	}
	said := []string{
		fmt.Sprintf("%s, against %s in the base: %s, %s", Total(d.Measure, d.Total), Value(d.Measure, d.Base), term.Growth(d.Base, d.Total), verdict),
		describeScale(d, asked),
	}
	switch {
	case differing == 0:
		said = append(said, "No function differs.")
	case significant == 0 && allListed:
		said = append(said, "No function changed beyond noise.")
	case significant == 0:
		said = append(said, fmt.Sprintf("No function changed beyond noise; --all lists the %s that differ at all.", term.Number(differing)))
	case !d.Functions[0].Responsible: // causes come first
		said = append(said, term.Count(significant, "function")+" changed beyond noise, and none stands out as the cause.")
	default:
		said = append(said, term.Count(significant, "function")+" changed beyond noise. A cause explains its callers and callees.")
	}
	if d.FewProfiles && significant > 0 {
		said = append(said, "With so few profiles, a passing phase of work also counts as a change.")
	}
	return said
}

// DiffCells returns a function's base, total, delta, change and verdict.
func DiffCells(m analysis.Measure, f *analysis.FunctionDiff) [5]string {
	delta, verdict := Value(m, f.Delta), "noise"
	if f.Delta > 0 {
		delta = "+" + delta
	}
	if f.Responsible {
		verdict = "cause"
	} else if f.Significant {
		verdict = "changed"
	}
	return [...]string{Value(m, f.Base), Value(m, f.Total), delta, term.Growth(f.Base, f.Total), verdict}
}

// Diff prints the verdict of a diff, and a table of some of its functions.
func (s Screen) Diff(d *analysis.Diff, shown []analysis.FunctionDiff, asked analysis.Normalization) error {
	for _, sentence := range DiffVerdict(d, asked, false) {
		s.Explain("%s", sentence)
	}
	if len(shown) == 0 {
		return nil
	}
	table := term.NewTable(">BASE", ">TOTAL", ">DELTA", ">CHANGE", "VERDICT", "FUNCTION")
	table.Fit(s.Columns)
	for _, f := range shown {
		cells := DiffCells(d.Measure, &f)
		table.Add(append(cells[:], f.Name)...)
	}
	return table.Print(s)
}

func describeScale(d *analysis.Diff, asked analysis.Normalization) string {
	switch {
	case d.Normalization == analysis.ByDuration:
		return fmt.Sprintf("Normalised by duration: the base's %s is scaled by %.3g to match %s.", term.Duration(d.BaseDuration), d.Scale, term.Duration(d.Duration))
	case d.Normalization == analysis.ByTotal && asked == analysis.ByDuration:
		return fmt.Sprintf("Normalised by total, since a duration is unknown: the base is scaled by %.3g.", d.Scale)
	case d.Normalization == analysis.ByTotal:
		return fmt.Sprintf("Normalised by total: the base is scaled by %.3g.", d.Scale)
	case d.Averaged:
		return "Not normalised: both sides are averages."
	}
	return "Not normalised."
}
