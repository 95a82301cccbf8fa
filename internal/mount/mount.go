// Package mount serves a store's view through FUSE, beside an inbox that imports the files
// written into it.
package mount

import "github.com/profstore/profstore/store"

// Options describe a mount.
type Options struct {
	Dir      string // the mount point, which is created if need be
	StoreDir string
	Store    store.Options // a read-only store has no inbox

	Ready func(dir string)                 // is called once the files are there
	Log   func(format string, args ...any) // is told of each import, and why anything failed
}
