package sys

import "time"

// busyPatience is how long WhileBusy tries. A reader has a small file open for far less.
const busyPatience = 2 * time.Second

// WhileBusy repeats op while it fails only because somebody has its file open. That happens on
// Windows, which neither renames over nor removes an open file, nor opens one that is being replaced.
func WhileBusy(op func() error) error { return retry(op, isBusy, busyPatience) }

func retry(op func() error, passes func(error) bool, patience time.Duration) error {
	var waited time.Duration
	for pause := 500 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if err := op(); err == nil || !passes(err) || waited >= patience {
			return err
		}
		time.Sleep(pause)
		waited += pause
	}
}
