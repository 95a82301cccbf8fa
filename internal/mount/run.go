//go:build linux || darwin

package mount

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	gofs "github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/internal/view"
	"github.com/profstore/profstore/store"
)

// source is what the table of mounts calls ours.
const source = "profstore"

// Run serves the mount until ctx ends or somebody unmounts it. Programs that still use it then
// get errors once this process has ended.
func Run(ctx context.Context, opts Options) (err error) {
	if err := checkFUSE(); err != nil {
		return err
	}
	dir, err := preparePoint(&opts)
	if err != nil {
		return err
	}
	st, err := store.Open(opts.StoreDir, &opts.Store)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}

	files := view.New(st)
	files.Warn = func(name, text string) { opts.Log("%s: %s", name, term.Clean(text)) }
	root := &rootFolder{viewFolder: viewFolder{viewNode: viewNode{tree: &tree{files: files, log: opts.Log}, path: "."}}}
	if !opts.Store.ReadOnly {
		root.inbox = newInbox(st, files, opts.Log)
		defer root.inbox.close()
	}
	server, err := gofs.Mount(dir, root, fuseOptions(&opts))
	if err != nil {
		return fmt.Errorf("mount %s: %s\n%s", dir, strings.TrimSpace(err.Error()), mountAdvice(err))
	}
	opts.Ready(dir)

	unmounted := make(chan struct{})
	go func() {
		server.Wait()
		close(unmounted)
	}()
	select {
	case <-unmounted:
		return nil
	case <-ctx.Done():
	}
	if server.Unmount() == nil {
		return nil
	}
	if err := detach(dir); err != nil {
		return fmt.Errorf("unmount %s: %w", dir, err)
	}
	opts.Log("%s was in use, and is unmounted all the same", dir)
	return nil
}

// fuseOptions lets the kernel cache no name and no size, except where a node says otherwise.
func fuseOptions(opts *Options) *gofs.Options {
	o := &gofs.Options{
		UID: uint32(os.Getuid()), GID: uint32(os.Getgid()),
		MountOptions: fuse.MountOptions{
			FsName: source, Name: source, Logger: log.New(logWriter(opts.Log), "", 0),
			DirectMount:        true, // root then needs no helper
			DisableReadDirPlus: true, // or listing a folder would make each file, for its size
			DisableXAttrs:      true,
		},
	}
	if opts.Store.ReadOnly {
		o.Options = []string{"ro"}
	}
	return o
}

type logWriter func(format string, args ...any)

func (w logWriter) Write(line []byte) (int, error) {
	w("fuse: %s", strings.TrimSpace(string(line)))
	return len(line), nil
}
