package meta

// A Keeper reads and changes the State of one store, even after its file is lost.
type Keeper struct {
	// State returns the content of the file, which the caller must not change. If the file
	// is lost, it returns what can be salvaged, and writes nothing.
	State func() (*State, error)
	// Update changes the file, atomically and durably, and rebuilds it if it is lost. change
	// may run more than once, and must not write to the store.
	Update func(change func(*State) error) error
}

// A Handle carries a Keeper through a public API without making State a part of it.
type Handle struct{ keeper Keeper }

// Seal returns the Handle of k.
func (k Keeper) Seal() Handle { return Handle{k} }

// Unseal returns the Keeper in h.
func Unseal(h Handle) Keeper { return h.keeper }
