package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/profstore/profstore/internal/term"
)

// selects is the annotation of the flags that make up the selection.
const selects = "selects"

func printHelp(cmd *cobra.Command, _ []string) {
	writeHelp(cmd, min(max(cmp.Or(terminalWidth(), 80), 60), 100))
}

// writeHelp differs from cobra's own in that it fits a width, and lists the selection apart.
func writeHelp(cmd *cobra.Command, width int) {
	w := cmd.OutOrStdout()
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(w, "\n%s\n%s\n", title, strings.TrimRight(body, "\n"))
		}
	}
	fmt.Fprintln(w, reflow(cmp.Or(cmd.Long, cmd.Short+"."), width))
	if cmd.HasAvailableSubCommands() {
		section("Usage:", "  "+cmd.CommandPath()+" COMMAND [flags]")
		for _, group := range cmd.Groups() {
			writeCommands(cmd, group, width)
		}
		writeCommands(cmd, &cobra.Group{Title: "More:"}, width)
	} else {
		section("Usage:", "  "+cmd.UseLine())
	}
	section("Examples:", cmd.Example)

	own, selection := &pflag.FlagSet{}, &pflag.FlagSet{}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Annotations[selects] != nil {
			selection.AddFlag(f)
		} else if f.Name != "help" && cmd.InheritedFlags().Lookup(f.Name) == nil {
			own.AddFlag(f)
		}
	})
	section("Flags:", own.FlagUsagesWrapped(width))
	section("Selection:", selection.FlagUsagesWrapped(width))
	section("Global flags:", cmd.InheritedFlags().FlagUsagesWrapped(width))
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(w, "\n`%s COMMAND --help` says more about a command.\n", cmd.CommandPath())
	}
}

func writeCommands(parent *cobra.Command, group *cobra.Group, width int) {
	fmt.Fprintf(parent.OutOrStdout(), "\n%s\n", group.Title)
	table := term.NewTable()
	table.Fold(width)
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group.ID && cmd.IsAvailableCommand() {
			table.Add(fmt.Sprintf("  %-10s", cmd.Name()), cmd.Short)
		}
	}
	_ = table.Print(parent.OutOrStdout()) // as with the rest of the help, a reader that has left is no failure
}

// reflow wraps each paragraph afresh, but for those that are indented.
func reflow(text string, width int) string {
	paragraphs := strings.Split(strings.TrimSpace(text), "\n\n")
	for i, p := range paragraphs {
		if strings.TrimLeft(p, " \t") == p {
			paragraphs[i] = term.Wrap(strings.ReplaceAll(p, "\n", " "), width)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}
