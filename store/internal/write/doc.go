// Package write appends the records of live sessions to chunks.
package write
