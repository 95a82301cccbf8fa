// Package pathsum is the arithmetic of summaries: the values of functions, and of paths that know
// functions only by name. Package summary stores them.
package pathsum
