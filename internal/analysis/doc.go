// Package analysis computes top, tree, series, diff and changes as plain data, and says what an
// answer rests on. Package events does as much for markers and counters. Package question says what
// is asked, and package render how it is shown.
package analysis
