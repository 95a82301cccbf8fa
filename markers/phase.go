package markers

import (
	"fmt"
	"slices"
	"strconv"
)

// A Phase says which of its times a marker has.
type Phase uint8

// The numbers are stored, and frozen. They are also Firefox's.
const (
	Instant  Phase = 0 // a moment
	Interval Phase = 1 // a start and an end
	Start    Phase = 2 // the first half of an interval, which a crash may leave alone
	End      Phase = 3 // the second half
)

var phaseNames = [...]string{"instant", "interval", "start", "end"}

func (p Phase) String() string {
	if p > End {
		return "Phase(" + strconv.Itoa(int(p)) + ")"
	}
	return phaseNames[p]
}

// MarshalText returns "instant", "interval", "start" or "end".
func (p Phase) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (p *Phase) UnmarshalText(text []byte) error {
	i := slices.Index(phaseNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("phase %q: choose instant, interval, start or end", text)
	}
	*p = Phase(i)
	return nil
}
