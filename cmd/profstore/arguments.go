package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/selection"
)

// noArguments names the flag that a stray argument was probably meant for.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	meant, hint := "name", ""
	if _, err := selection.ParseSessions(args[:1]); err == nil {
		meant = "session"
	}
	if cmd.Flags().Lookup(meant) != nil {
		hint = fmt.Sprintf("; did you mean --%s %s?", meant, shellQuote(args[0]))
	}
	return fmt.Errorf("%s takes no argument such as %q%s", cmd.Name(), args[0], hint)
}

func atLeastOne(complaint string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(complaint)
		}
		return nil
	}
}

func exactlyOne(complaint string) cobra.PositionalArgs {
	return cobra.MatchAll(atLeastOne(complaint), atMostOne)
}

func atMostOne(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return fmt.Errorf("%s takes one argument, and %q is a second", cmd.Name(), args[1])
	}
	return nil
}
