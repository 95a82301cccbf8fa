// Package analysis computes top, tree, series, diff, changes and the summaries of events, as plain
// data. Package question says what is asked, and package render how it is shown.
package analysis
