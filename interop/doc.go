// Package interop has tests that run other projects' own clients against the command. It is a module of its
// own, so that users of the library do not inherit them.
package interop
