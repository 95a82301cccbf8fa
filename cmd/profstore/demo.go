package main

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis/events"
	"github.com/profstore/profstore/internal/demo"
	"github.com/profstore/profstore/internal/explain"
	"github.com/profstore/profstore/internal/postmortem"
	"github.com/profstore/profstore/internal/question"
	"github.com/profstore/profstore/store"
)

const workloadName = "demo-workload"

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Kill a real process, and see what it was doing",
		Long: `Start a CPU-bound service under the recorder, kill it with SIGKILL, start it again, and
show what survived, and why a request was slow. The demo makes a store of its own in a
temporary folder, unless --store is on the command line.`,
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
	if err := a.printSessions(q, &question.Sessions{}); err != nil {
		return err
	}
	say("\nThe postmortem:\n")
	err := a.printPostmortem(q, &postmortem.Question{Last: 3 * time.Second, Limit: 2}, false)
	if err == nil {
		say("\nWhy one of its requests was slow:\n")
		err = a.explainDemoRequest(q)
	}
	program := shellQuote(os.Args[0])
	if strings.Contains(self, "go-build") {
		program = "go run ./cmd/profstore"
	}
	say("\nThe store is still there. Try:")
	for _, args := range []string{"postmortem", "top --status crashed", "slow", "latency --route checkout", "info"} {
		say("  %s %s --store %s", program, args, shellQuote(q.Store.Dir()))
	}
	return err
}

func (a *app) explainDemoRequest(q *query) error {
	crashed := q.Source.Source
	crashed.Query.Status, crashed.Query.Sessions = store.Crashed, []store.SessionID{store.LastSession}
	slowest, err := events.Slowest(q.ctx, crashed, &events.MarkerFilter{Name: demo.SlowRoute}, 1)
	if len(slowest) == 0 {
		return cmp.Or(err, errors.New("the demo's service was killed before its first request"))
	}
	return a.printExplanation(q, &explain.Question{ID: slowest[0].ID, Limit: 2})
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
