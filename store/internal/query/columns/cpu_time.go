package columns

import (
	"slices"

	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/store/internal/record"
	"github.com/profstore/profstore/store/model"
)

// cpuSources returns where each series has its CPU time, or nil unless all have it.
func cpuSources(all []*record.Series) (sources []Source) {
	for _, s := range all {
		rule := s.CPUTime
		if rule == nil {
			return nil
		}
		first := rule.Columns[0]
		sources = append(sources, Source{Column: first, plus: rule.Columns[1:], Mode: s.Types[first].Mode, Factor: uint64(rule.Unit), timesPeriod: rule.TimesPeriod})
	}
	return sources
}

// addCPUTime adds that type, in place of any other of its name, if every series has it.
func (l *Layout) addCPUTime(all []*record.Series) (added bool) {
	sources := cpuSources(all)
	if sources == nil {
		return false
	}
	at := slices.IndexFunc(l.Types, func(t model.ValueType) bool { return t.Name == cputime.Type.Name })
	if at < 0 {
		at = len(l.Types)
	}
	end := min(at+1, len(l.Types))
	l.Types = slices.Replace(l.Types, at, end, cputime.Type)
	for i, s := range all {
		l.Sources[s] = slices.Replace(l.Sources[s], at, end, sources[i])
	}
	return true
}

func defaultOf(s *record.Series) model.ValueType { return s.Types[TypeIndex(s.Types, s.DefaultType)] }

// IsSecondary reports whether a series names a default type that it lacks. The CPU time that a
// wall-clock recording implies does so, and then does not make CPU the kind to show.
func IsSecondary(s *record.Series) bool {
	return s.Kind == model.CPU && s.DefaultType != "" && s.Find(s.DefaultType) < 0 && len(s.Types) == 1 && s.CPUTime != nil && s.Timed
}
