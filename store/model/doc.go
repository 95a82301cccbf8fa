// Package model is the plain data that a store takes and gives: profiles, events, sessions,
// queries and their results, and the rules for what may be written. Package store has an alias
// for each type, so a program need not import this one.
package model
