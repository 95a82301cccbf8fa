package formats

// Two bytes of a file can stand for an event that takes a hundred in memory, so the limit on a
// file's size is not enough.
const (
	MaxEvents  = 5_000_000 // samples, markers and counter values in a file
	MaxEntries = 1 << 22   // in the tables that they refer to
)

// Within returns the error of TooMany if n is past the limit.
func Within(n, limit int, what string) error {
	if n > limit {
		return TooMany(what, limit)
	}
	return nil
}
