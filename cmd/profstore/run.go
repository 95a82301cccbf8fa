package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/native/symbolize"
	"github.com/profstore/profstore/internal/runner"
	"github.com/profstore/profstore/internal/term"
)

const maxFrequency = 2000

func (a *app) runCommand() *cobra.Command {
	var (
		opts     runner.Options
		labels   []string
		noPtrace bool
		limits   limitFlags
	)
	cmd := &cobra.Command{
		Use:   "run -- COMMAND...",
		Short: "Run any program, and record its CPU, its memory and how it ends",
		Long: `Run a program and record it: samples of all its threads and child processes, its
memory, CPU time and I/O, the last lines of its standard error, and how it ends. After
a fatal signal, "profstore postmortem" has the faulting thread's stack.

Input, output, the terminal and signals pass through, and run ends as the program did.
If anything goes wrong with the recording, the program runs on. It needs no root.`,
		Example: `  profstore run -- ./server --port 8080
  profstore run --name api --label version=1.4 -- node --perf-basic-prof app.js
  profstore run --no-ptrace -- gdb ./server`,
		Args: atLeastOne("name the program to run, as in: profstore run -- ./server"),
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program is its own
	flags.StringVar(&opts.Name, "name", "", "the session's `name` (default: the program's)")
	flags.StringArrayVar(&labels, "label", nil, "a `key=value` label for the session (repeatable)")
	flags.IntVar(&opts.Frequency, "frequency", 99, "take this `number` of samples in each second of CPU time, or 0 for none")
	flags.BoolVar(&noPtrace, "no-ptrace", false, "take no stack at a fatal signal, so that a debugger can attach")
	addDebugDirFlag(cmd, &opts.Symbols)
	limits.addToWriter(cmd)
	check := func() (err error) {
		if opts.Store, err = limits.storeOptions(); err != nil {
			return err
		}
		if opts.Labels, err = parseLabels(labels); err != nil {
			return err
		}
		if opts.Frequency < 0 || opts.Frequency > maxFrequency {
			return usagef("--frequency %d: choose from 0 to %d", opts.Frequency, maxFrequency)
		}
		return nil
	}
	// A mistyped command line is refused, but a broken config file must not keep a service from starting.
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error {
		if err := check(); err != nil {
			return err
		}
		if opts.Unusable = a.applySettings(cmd); opts.Unusable == nil {
			opts.Unusable = check()
		}
		return nil
	}
	cmd.Run = func(_ *cobra.Command, args []string) {
		opts.Command, opts.StoreDir, opts.FaultStack = args, a.storeDir, !noPtrace
		opts.Warn = func(text string) { note("profstore: %s", term.Clean(text)) }
		debug.SetGCPercent(25) // most of the heap is tables of symbols, which stay
		runner.Run(opts).Exit()
	}
	return cmd
}

func addDebugDirFlag(cmd *cobra.Command, opts *symbolize.Options) {
	cmd.Flags().StringArrayVar(&opts.DebugDirs, "debug-dir", nil, "a `folder` that has debug files under .build-id, as /usr/lib/debug does (repeatable)")
	_ = cmd.MarkFlagDirname("debug-dir")
}
