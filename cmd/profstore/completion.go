package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// completeSelection has the shell offer what the store holds for each selection flag.
func (a *app) completeSelection(cmd *cobra.Command) {
	for flag, complete := range map[string]cobra.CompletionFunc{
		"session": a.completeFrom(sessionChoices),
		"status":  cobra.FixedCompletions([]string{"live", "closed", "crashed"}, cobra.ShellCompDirectiveNoFileComp),
		"name":    a.completeFromContents(nameChoices),
		"kind":    a.completeFromContents(kindChoices),
		"type":    a.completeFromContents(typeChoices),
		"label":   a.completeFromContents(labelChoices),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for an unknown flag
	}
}

func (a *app) completeFromContents(offer func(analysis.Contents) []string) cobra.CompletionFunc {
	return a.completeFrom(func(all []store.SessionInfo) []string { return offer(analysis.NewContents(all)) })
}

func (a *app) completeFrom(offer func([]store.SessionInfo) []string) cobra.CompletionFunc {
	return a.completeFromStore(func(ctx context.Context, st *store.Store) []string { return offer(allSessions(ctx, st)) })
}

func (a *app) completeFromStore(offer func(context.Context, *store.Store) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
		if a.applySettings(cmd) == nil {
			_ = a.withStore(readOnly, func(st *store.Store) error { // with no store there is nothing to offer
				choices = offer(cmd.Context(), st)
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

func nameChoices(c analysis.Contents) []string { return cleaned(c.Names) }

func kindChoices(c analysis.Contents) (choices []string) {
	for _, kind := range c.Kinds {
		choices = append(choices, string(kind))
	}
	return cleaned(choices)
}

func typeChoices(c analysis.Contents) (choices []string) {
	for _, t := range c.Types {
		choices = append(choices, t.Type)
	}
	return cleaned(choices)
}

func labelChoices(c analysis.Contents) (choices []string) {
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

// completeBase does for the flags of a diff's base what completeSelection does.
func (a *app) completeBase(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("base-session", a.completeFrom(sessionChoices))
	_ = cmd.RegisterFlagCompletionFunc("base-name", a.completeFromContents(nameChoices))
	_ = cmd.RegisterFlagCompletionFunc("base-label", a.completeFromContents(labelChoices))
}

// completeFunction offers the functions of the last session.
func (a *app) completeFunction(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("function", a.completeFromStore(func(ctx context.Context, st *store.Store) (names []string) {
		if tree, _ := st.CallTree(ctx, store.Query{Sessions: []store.SessionID{store.LastSession}}); tree != nil {
			for _, f := range analysis.NewTop(tree).Functions {
				names = append(names, f.Name)
			}
		}
		return cleaned(names)
	}))
}
