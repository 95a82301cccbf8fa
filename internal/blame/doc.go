// Package blame finds the functions whose share of a history changed by more than noise, and of
// those, the ones that caused the change. docs/queries.md has the method.
package blame

const (
	// falseAlarms is the nominal chance that a test of all functions finds anything in data
	// in which nothing changed. Simulated data, with its heavy tails, gives up to twice that.
	falseAlarms = 0.01
	// maxCauses bounds the work when a program was replaced by another.
	maxCauses = 30
)
