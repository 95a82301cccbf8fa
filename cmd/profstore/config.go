package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

type limitsJSON struct {
	MaxBytes      int64   `json:"max_bytes"`
	MaxAgeSeconds float64 `json:"max_age_seconds"` // 0 for none
}

func newLimitsJSON(l store.Limits) limitsJSON { return limitsJSON{l.MaxBytes, l.MaxAge.Seconds()} }

type configJSON struct {
	Store string `json:"store"`
	limitsJSON
	evictedJSON
}

// limitFlags are a size and an age, as typed and as parsed.
type limitFlags struct {
	size, age string
	store.Limits
}

func (f *limitFlags) parse() (err error) {
	if f.size != "" {
		f.MaxBytes, err = selection.ParseSize(f.size)
	}
	if f.age != "" && f.age != "none" && err == nil {
		f.MaxAge, err = selection.ParseAge(f.age)
	}
	if err != nil {
		return usageError{err}
	}
	return nil
}

// over returns the limits that were given, with those of base for the rest.
func (f *limitFlags) over(base store.Limits) store.Limits {
	if f.size != "" {
		base.MaxBytes = f.MaxBytes
	}
	if f.age != "" {
		base.MaxAge = f.MaxAge
	}
	return base
}

func (a *app) configCommand() *cobra.Command {
	var given limitFlags
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show or set how much the store keeps",
		Long: `Show or set the store's budget and maximum age. They are kept in the store, and bind
every program that writes to it. Setting one creates the store if need be, and
evicts at once what no longer fits.`,
		Example: "  profstore config --max-size 64MiB --max-age 30d",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := given.parse(); err != nil {
				return err
			}
			if err := given.over(store.Limits{MaxBytes: 1 << 30}).Check(); err != nil {
				return usageError{err}
			}
			how := createIfMissing
			if given.size == "" && given.age == "" {
				how = readOnly
			}
			return a.withStore(how, func(st *store.Store) error {
				limits, err := st.Limits()
				var freed store.Evicted
				if err == nil && how != readOnly {
					limits = given.over(limits)
					freed, err = st.SetLimits(limits)
				}
				if err != nil {
					return err
				}
				return a.printConfig(st.Dir(), limits, freed)
			})
		},
	}
	cmd.Flags().StringVar(&given.size, "max-size", "", "the most `disk` to use, such as 64MiB (a new store has 1GiB)")
	cmd.Flags().StringVar(&given.age, "max-age", "", "evict what was written longer ago than this `age`, such as 30d, or \"none\"")
	return cmd
}

func (a *app) printConfig(dir string, limits store.Limits, freed store.Evicted) error {
	if a.json {
		return printJSON(configJSON{dir, newLimitsJSON(limits), evictedJSON(freed)})
	}
	table := term.NewTable()
	table.Add("Store", dir)
	table.Add("Max size", term.Bytes(limits.MaxBytes))
	table.Add("Max age", formatAge(limits.MaxAge))
	if freed.Chunks > 0 {
		table.Add("Evicted", formatEvicted(freed))
	}
	return table.Print(os.Stdout)
}

func formatAge(age time.Duration) string {
	if age == 0 {
		return "none"
	}
	return term.Duration(age)
}
