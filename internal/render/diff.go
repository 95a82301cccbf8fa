package render

import (
	"fmt"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
)

// Diff prints the verdict of a diff, and a table of some of its functions.
func (s Screen) Diff(d *analysis.Diff, shown []analysis.FunctionDiff, asked analysis.Normalization) error {
	differing, significant := len(d.Functions), d.CountSignificant()
	verdict := map[bool]string{true: "beyond noise", false: "within noise"}[d.Significant]
	s.Explain("%s, against %s in the base: %s, %s", Total(d.Measure, d.Total), Value(d.Measure, d.Base), term.Growth(d.Base, d.Total), verdict)
	s.Explain("%s", describeScale(d, asked))
	switch {
	case differing == 0:
		s.Explain("No function differs.")
	case significant == 0:
		s.Explain("No function changed beyond noise; --all lists the %s that differ at all.", term.Number(differing))
	default:
		s.Explain("%s changed beyond noise. A cause explains its callers and callees.", term.Count(significant, "function"))
	}
	if d.FewProfiles && significant > 0 {
		s.Explain("With so few profiles, a passing phase of work also counts as a change.")
	}
	if len(shown) == 0 {
		return nil
	}
	table := term.NewTable(">BASE", ">TOTAL", ">DELTA", ">CHANGE", "VERDICT", "FUNCTION")
	table.Fit(s.Columns)
	for _, f := range shown {
		delta, verdict := Value(d.Measure, f.Delta), "noise"
		if f.Delta > 0 {
			delta = "+" + delta
		}
		if f.Responsible {
			verdict = "cause"
		} else if f.Significant {
			verdict = "changed"
		}
		table.Add(Value(d.Measure, f.Base), Value(d.Measure, f.Total), delta, term.Growth(f.Base, f.Total), verdict, f.Name)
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
