package main

import (
	"errors"
	"fmt"
	"os"
	osuser "os/user"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/meta"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type configJSON struct {
	Store     string `json:"store"`
	Group     string `json:"group"` // empty if the store is private
	Summaries bool   `json:"summaries"`
	analysis.Limits
	analysis.Evicted
}

func (a *app) configCommand() *cobra.Command {
	var given limitFlags
	var group, summaries string
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show or set how much the store keeps, and who may use it",
		Long: `Show or set the store's budget and maximum age. They are kept in the store, and bind
every program that writes to it. Setting one creates the store if need be, and
evicts at once what no longer fits.

Summaries keep totals after the records are evicted. With --summaries off no more
are made, and those that exist stay until they are pruned or expire.

A store is private to its owner, unless --group lets a group read and write it.`,
		Example: "  profstore config --max-size 64MiB --max-age 30d",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := given.check(); err != nil {
				return err
			}
			on, known := map[string]bool{"on": true, "true": true, "off": false, "false": false}[strings.ToLower(summaries)]
			if summaries != "" && !known {
				return usagef("summaries %q: choose on or off", summaries)
			}
			if group != "" {
				if err := a.share(group); err != nil {
					return err
				}
			}
			how := createIfMissing
			if given.size == "" && given.age == "" && summaries == "" {
				how = readOnly
			}
			return a.withStore(how, func(st *store.Store) error {
				limits, err := st.Limits()
				var freed store.Evicted
				if err == nil && summaries != "" {
					err = st.SetSummaries(on)
				}
				if err == nil && how != readOnly {
					limits = given.over(limits)
					freed, err = st.SetLimits(limits)
				}
				if err != nil {
					return err
				}
				stats, err := st.Stats(cmd.Context())
				if analysis.Failed(err) {
					return err
				}
				return a.printConfig(st.Dir(), limits, !stats.SummariesOff, freed)
			})
		},
	}
	cmd.Flags().StringVar(&given.size, "max-size", "", "the most disk to use: a `size` such as 64MiB (a new store has 1GiB)")
	cmd.Flags().StringVar(&given.age, "max-age", "", "evict what was written longer ago than this `age`, such as 30d, or \"none\"")
	cmd.Flags().StringVar(&summaries, "summaries", "", "whether writers make summaries: `on` or off (a new store has them on)")
	cmd.Flags().StringVar(&group, "group", "", "let the group with this `name` or ID read and write the store, or \"none\"")
	cmd.Annotations = map[string]string{commandLineOnly: "summaries"} // to other commands it means something else
	return cmd
}

func (a *app) share(group string) error {
	id, err := groupID(group)
	if err != nil {
		return usageError{err}
	}
	st, err := store.Open(a.storeDir, &store.Options{Group: id})
	if err != nil {
		return err
	}
	return st.Close()
}

// groupID returns a group as store.Options take it.
func groupID(group string) (int, error) {
	if group == "none" {
		return -1, nil
	}
	if known, err := osuser.LookupGroup(group); err == nil {
		group = known.Gid
	}
	id, err := strconv.ParseUint(group, 10, 31)
	switch {
	case err != nil:
		return 0, fmt.Errorf("there is no group %q; give a group's name, its ID, or \"none\"", group)
	case id == 0:
		return 0, errors.New("a store cannot be shared with group 0; choose another")
	}
	return int(id), nil
}

// groupOf returns the name of the group that shares a store, or "".
func groupOf(dir string) string {
	access := meta.Access(dir)
	if !access.Shared {
		return ""
	}
	id := strconv.Itoa(access.Group)
	if known, err := osuser.LookupGroupId(id); err == nil {
		return known.Name
	}
	return id
}

func (a *app) printConfig(dir string, limits store.Limits, summaries bool, freed store.Evicted) error {
	if a.json {
		return printJSON(configJSON{dir, groupOf(dir), summaries, analysis.NewLimits(limits), analysis.Evicted(freed)})
	}
	table := term.NewTable()
	table.Add("Store", dir)
	table.Add("Max size", term.Bytes(limits.MaxBytes))
	table.Add("Max age", render.MaxAge(limits.MaxAge))
	if !summaries {
		table.Add("Summaries", "off")
	}
	if group := groupOf(dir); group != "" {
		table.Add("Group", group)
	}
	if freed.Chunks > 0 {
		table.Add("Evicted", formatEvicted(freed))
	}
	return table.Print(os.Stdout)
}
