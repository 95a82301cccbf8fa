package main

import (
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/demo"
	"github.com/profstore/profstore/internal/postmortem"
)

const workloadName = "demo-workload"

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Kill a real process, and see what it was doing",
		Long: `Start a CPU-bound service under the recorder, kill it with SIGKILL, start it again, and
show what survived. The demo makes a store of its own in a temporary
folder, unless --store is on the command line.`,
		Args:        noArguments,
		Annotations: map[string]string{commandLineOnly: "store json"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err == nil && !cmd.Flags().Changed("store") {
				a.storeDir, err = os.MkdirTemp("", "profstore-demo-")
			}
			if err == nil {
				err = demo.Run(cmd.Context(), []string{self, workloadName, "--"}, a.storeDir, say)
			}
			if err != nil {
				return err
			}
			return a.ask(&query{ctx: cmd.Context()}, func(q *query) error { return a.showDemo(q, self) })
		},
	}
}

func (a *app) showDemo(q *query, self string) error {
	say("\nThe sessions:")
	if err := a.printSessions(q); err != nil {
		return err
	}
	say("\nThe postmortem:\n")
	err := a.printPostmortem(q, &postmortem.Question{Last: 3 * time.Second, Limit: 2}, false)
	program := shellQuote(os.Args[0])
	if strings.Contains(self, "go-build") {
		program = "go run ./cmd/profstore"
	}
	say("\nThe store is still there. Try:")
	for _, args := range []string{"postmortem", "top --status crashed", "markers --summary", "counters --summary", "info"} {
		say("  %s %s --store %s", program, args, shellQuote(q.Store.Dir()))
	}
	return err
}

func shellQuote(word string) string {
	if regexp.MustCompile(`^[\w./:=@+-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// workloadCommand is the process that the demo starts.
func workloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:    workloadName + " STORE VERSION",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			return demo.Workload(args[0], args[1], os.Stdin, os.Stdout)
		},
	}
}
