package main

import (
	"github.com/spf13/cobra"

	"github.com/profstore/profstore/store"
)

// addToWriter gives a command that writes the limits that config sets, so that a variable or
// the config file can bound a store that the command itself creates.
func (f *limitFlags) addToWriter(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.size, "max-size", "", "first set the store's budget to this `size`, as config does")
	cmd.Flags().StringVar(&f.age, "max-age", "", "first set the store's maximum `age`, as config does")
}

func (f *limitFlags) storeOptions() (store.Options, error) {
	if err := f.parse(); err != nil {
		return store.Options{}, err
	}
	if err := f.over(store.Limits{MaxBytes: 1 << 30}).Check(); err != nil {
		return store.Options{}, usageError{err}
	}
	return store.Options{MaxBytes: f.MaxBytes, MaxAge: f.MaxAge}, nil
}
