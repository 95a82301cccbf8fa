package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/internal/selection"
	"github.com/profstore/profstore/store"
)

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

// addToWriter gives a command that writes the limits that config sets, so that a variable or
// the config file can bound a store that the command itself creates.
func (f *limitFlags) addToWriter(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.size, "max-size", "", "first set the store's budget to this `size`, as config does")
	cmd.Flags().StringVar(&f.age, "max-age", "", "first set the store's maximum `age`, as config does")
}

// check parses the flags as lasting limits, and refuses those that a store would.
func (f *limitFlags) check() error {
	if err := f.parse(); err != nil {
		return err
	}
	if err := f.over(store.Limits{MaxBytes: 1 << 30}).Check(); err != nil {
		return usageError{err}
	}
	return nil
}

func (f *limitFlags) storeOptions() (store.Options, error) {
	if err := f.check(); err != nil {
		return store.Options{}, err
	}
	return store.Options{MaxBytes: f.MaxBytes, MaxAge: f.MaxAge}, nil
}
