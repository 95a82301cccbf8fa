package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	xterm "golang.org/x/term"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// readingStacks is reading for a command that adds up stacks, and so can filter them.
func (a *app) readingStacks(cmd *cobra.Command, run func(*query) error) *cobra.Command {
	var focus, ignore string
	cmd.Flags().StringVar(&focus, "focus", "", "only the stacks with a function or file that matches this `regexp`")
	cmd.Flags().StringVar(&ignore, "ignore", "", "none of the stacks with one that matches this `regexp`")
	var filter report.Filter
	read := a.reading(cmd, func(q *query) error {
		q.filter = filter
		return run(q)
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if filter, err = report.NewFilter(focus, ignore); err != nil {
			return usageError{err}
		}
		return read(cmd, args)
	}
	return cmd
}

func (q *query) source() report.Source {
	return report.Source{Store: q.st, Query: q.Query, Filter: q.filter}
}

// answerEmpty ends a command whose report could not be made. If that is because nothing
// was selected, it is no failure, and a script gets the empty answer.
func answerEmpty[T any](a *app, q *query, err error, empty T) error {
	if !errors.Is(err, store.ErrNoData) {
		return err
	}
	_ = tolerate(err) // warns of any damage
	if q.explainEmpty(); a.json {
		return printJSON(empty)
	}
	return nil
}

// explainNoSamples is for profiles that were selected, and have nothing in them.
func (q *query) explainNoSamples() {
	if q.filter.KeepsAll() {
		q.explainEmpty()
	} else {
		note("No selected sample passes --focus and --ignore.")
	}
}

// firstOf returns so many items, or all for 0.
func firstOf[T any](items []T, limit uint) []T {
	if limit > 0 && limit < uint(len(items)) {
		return items[:limit]
	}
	return items
}

// terminalWidth returns the columns of standard output, or 0 if it is no terminal.
func terminalWidth() int {
	width, _, _ := xterm.GetSize(int(os.Stdout.Fd()))
	return max(width, 0)
}

// explain prints a sentence of a result, wrapped to the terminal.
func explain(format string, args ...any) {
	fmt.Println(term.Wrap(term.Clean(fmt.Sprintf(format, args...)), terminalWidth()))
}

// A choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

// choiceFlag adds a choice, whose default is the first word.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, allowed ...string) {
	*value = allowed[0]
	cmd.Flags().Var(choice{value, allowed}, name, usage+" "+strings.Join(allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "word" }

func (c choice) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = word
	return nil
}

// A percentage is a flag that takes "5" or "5%", and holds a share.
type percentage float64

func (p *percentage) String() string { return strconv.FormatFloat(100*float64(*p), 'g', 10, 64) }
func (p *percentage) Type() string   { return "percent" }

func (p *percentage) Set(text string) error {
	v, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	if isNumber := err == nil && v >= 0; !isNumber {
		return errors.New("give a percentage that is not negative, such as 5 or 0.5")
	}
	*p = percentage(v / 100)
	return nil
}
