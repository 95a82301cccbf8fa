package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/report"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// completeSelection has the shell offer what the store holds for each selection flag.
func (a *app) completeSelection(cmd *cobra.Command) {
	fromContents := func(offer func(report.Contents) []string) cobra.CompletionFunc {
		return a.completeFrom(func(all []store.SessionInfo) []string { return offer(report.NewContents(all)) })
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"session": a.completeFrom(sessionChoices),
		"status":  cobra.FixedCompletions([]string{"live", "closed", "crashed"}, cobra.ShellCompDirectiveNoFileComp),
		"name":    fromContents(func(c report.Contents) []string { return cleaned(c.Names) }),
		"kind":    fromContents(kindChoices),
		"type":    fromContents(typeChoices),
		"label":   fromContents(labelChoices),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for an unknown flag
	}
}

func (a *app) completeFrom(offer func([]store.SessionInfo) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
		if a.applySettings(cmd) == nil {
			_ = a.withStore(readOnly, func(st *store.Store) error { // with no store there is nothing to offer
				choices = offer(allSessions(cmd.Context(), st))
				return nil
			})
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

func sessionChoices(all []store.SessionInfo) []string {
	choices := []string{"last"}
	for _, s := range all {
		choices = append(choices, cobra.CompletionWithDesc(s.ID.String(), s.Status.String()+", "+term.Time(s.Start)))
	}
	return choices
}

func kindChoices(c report.Contents) (choices []string) {
	for _, kind := range c.Kinds {
		choices = append(choices, string(kind))
	}
	return cleaned(choices)
}

func typeChoices(c report.Contents) (choices []string) {
	for _, t := range c.Types {
		choices = append(choices, t.Type)
	}
	return cleaned(choices)
}

func labelChoices(c report.Contents) (choices []string) {
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		for _, value := range c.Labels[key] {
			choices = append(choices, key+"="+value)
		}
	}
	return cleaned(choices)
}

// cleaned leaves out stored text that a shell's completion script might act on.
func cleaned(choices []string) []string {
	return slices.DeleteFunc(choices, func(s string) bool { return s != term.Clean(s) || strings.ContainsAny(s, "$`") })
}
