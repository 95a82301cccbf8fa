// Package record is the bytes of each kind of record, and the dictionary of definitions that
// the records of one chunk share. docs/format.md has the layouts.
package record
