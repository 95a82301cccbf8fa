package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/mount"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
)

type mountedJSON struct {
	Dir string `json:"dir"`
}

func (a *app) mountCommand() *cobra.Command {
	var (
		readOnly bool
		limits   limitFlags
	)
	cmd := &cobra.Command{
		Use:   "mount DIR",
		Short: "Show the sessions as files, and import what is written to an inbox",
		Long: `Mount the store on an empty or new folder until interrupted. It needs FUSE.

  DIR/sessions/ID/     session.json, KIND.pb.gz, firefox.json, markers.jsonl
  DIR/sessions/last/   the newest session
  DIR/inbox/NAME/      a file closed here becomes a session of that name

A bad file fails its close, and the reason is logged here.`,
		Example: `  profstore mount ~/profiles &
  go test -cpuprofile ~/profiles/inbox/ci/cpu.pprof
  go tool pprof ~/profiles/sessions/last/cpu.pb.gz`,
		Args: exactlyOne("name the folder to mount the store on"),
	}
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "have no inbox, and never write to the store")
	limits.addToWriter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		opts := mount.Options{Dir: args[0], StoreDir: a.storeDir}
		if opts.Store, err = limits.storeOptions(); err != nil {
			return err
		}
		opts.Store.ReadOnly = readOnly
		opts.Log = func(format string, args ...any) { note(term.Time(time.Now())+" "+format, args...) }
		opts.Ready = func(dir string) {
			if a.json {
				_ = render.JSONEncoder(os.Stdout).Encode(mountedJSON{dir}) // on one line, for a script that waits for it
			} else {
				say("Mounted %s on %s. Interrupt to unmount.", a.storeDir, dir)
			}
		}
		// Neither a terminal nor a pipe that closes may leave a dead mount behind.
		signal.Ignore(syscall.SIGPIPE)
		ctx := cmd.Context()
		if !signal.Ignored(syscall.SIGHUP) { // as under nohup
			var stop func()
			ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
			defer stop()
		}
		return mount.Run(ctx, opts)
	}
	return cmd
}
