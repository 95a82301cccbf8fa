// Package query answers questions from a catalog: it selects sessions, and reads and adds up
// their records.
package query
