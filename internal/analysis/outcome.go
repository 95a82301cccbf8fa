package analysis

import (
	"cmp"
	"errors"
	"iter"

	"github.com/profstore/profstore/store"
)

// Failed reports whether err comes without a result. Only the error of a partial answer comes with one.
func Failed(err error) bool {
	return err != nil && (!errors.Is(err, store.ErrPartial) || errors.Is(err, store.ErrNoData))
}

// Tolerate returns err, unless it says that damage left something out of an answer. That goes to
// tell instead, and the caller carries on with what is intact.
func Tolerate(err error, tell func(damage error)) error {
	if !errors.Is(err, store.ErrPartial) {
		return err
	}
	tell(err)
	return nil
}

// An Outcome collects the errors of several reads of a store.
type Outcome struct {
	Failure error // the first
	Partial error // what damage left out
}

// Note takes the error of a read. That it found nothing is no failure.
func (o *Outcome) Note(err error) {
	if err := Tolerate(err, func(damage error) { o.Partial = damage }); !errors.Is(err, store.ErrNoData) {
		o.Failure = cmp.Or(o.Failure, err)
	}
}

// Err returns the Failure, or else what is Partial.
func (o *Outcome) Err() error { return cmp.Or(o.Failure, o.Partial) }

// Each visits what an iterator of the store yields. It goes on past damage, and stops at a
// failure, be it of this read or of an earlier one.
func Each[T any](o *Outcome, items iter.Seq2[T, error], visit func(T) error) {
	if o.Failure != nil {
		return
	}
	for item, err := range items {
		if err == nil {
			o.Failure = visit(item)
		} else {
			o.Note(err)
		}
		if o.Failure != nil {
			return
		}
	}
}

// Always adapts a visitor that cannot fail for Each.
func Always[T any](visit func(T)) func(T) error {
	return func(item T) error {
		visit(item)
		return nil
	}
}

// Collect returns all that an iterator yields.
func Collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	var read Outcome
	Each(&read, items, Always(func(item T) { all = append(all, item) }))
	return all, read.Err()
}
