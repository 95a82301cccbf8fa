// Package faults holds the tests that kill, stop, starve and corrupt a store, and cut its
// power. They run on Linux, short and seeded by default. The long form is
//
//	go test ./internal/faults -long -v -timeout 1h
//
// and docs/durability.md has its figures.
package faults
