package runner

import "time"

// Samples are a little off the kernel's count by chance. Only a shortfall beyond both of these is
// made up for, and it is judged over a stretch of CPU time in which chance has evened out.
const (
	toleratedShare   = 0.1
	toleratedPeriods = 5
	judgedPeriods    = 200
)

// A shortfall finds the user time that no sample saw. A thread gets its first sample only after a
// whole period, so that is most of the time of a script that runs many short programs.
type shortfall struct {
	period    time.Duration
	accounted time.Duration // by samples, lost ones, and what take has returned

	stretchUser, stretchAccounted time.Duration // when the stretch began
}

// take returns how much time to add, given the kernel's count so far.
func (s *shortfall) take(user time.Duration, last bool) (missing time.Duration) {
	stretch := user - s.stretchUser
	if stretch < judgedPeriods*s.period && !last {
		return 0
	}
	missing = min(stretch-(s.accounted-s.stretchAccounted), user-s.accounted)
	if missing <= max(toleratedPeriods*s.period, time.Duration(toleratedShare*float64(stretch))) {
		missing = 0
	}
	s.accounted += missing
	s.stretchUser, s.stretchAccounted = user, s.accounted
	return missing
}
