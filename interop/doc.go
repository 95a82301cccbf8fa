// Package interop tests the command against other projects' own clients, and its code against other
// systems. It is a module of its own, so that users of the library do not inherit what that takes.
package interop
