package analysis

import (
	"context"
	"slices"

	"github.com/profstore/profstore/internal/cputime"
	"github.com/profstore/profstore/store"
)

// warnOfUntimedSessions tells of the CPU profiles that a question about CPU time has left out.
func (s Source) warnOfUntimedSessions(ctx context.Context) {
	q := s.Query
	if s.Warn == nil || !cputime.IsAskedBy(q.Type) || q.Kind != "" && q.Kind != store.CPU || slices.Contains(q.Sessions, store.LastSession) {
		return
	}
	q.Kind, q.Type = store.CPU, ""
	var untimed []store.SessionInfo
	for info, err := range s.View.Sessions(ctx, q) { // the answer itself has met any error
		if err == nil && !info.HasCPUTime {
			untimed = append(untimed, info)
		}
	}
	if len(untimed) > 0 {
		s.Warnf("this leaves out the sessions whose CPU profiles have only cycles, or counts with no period: %d in all, such as %v (%.100q)",
			len(untimed), untimed[0].ID, untimed[0].Name)
	}
}
