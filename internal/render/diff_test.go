package render

import (
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/analysis"
)

func TestAVerdictClaimsOnlyWhatTheTestFound(t *testing.T) {
	changed := []analysis.FunctionDiff{{Difference: analysis.Difference{Significant: true}}}
	for want, d := range map[string]analysis.Diff{
		"+10%, within noise":             {Difference: analysis.Difference{Total: 110, Base: 100, Delta: 10}},
		"+100%, but the samples are too": {Difference: analysis.Difference{Total: 8, Base: 4, Delta: 4}},
		"none stands out as the cause":   {Functions: changed},
	} {
		if got := strings.Join(DiffVerdict(&d, analysis.Unscaled, false), "\n"); !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}
