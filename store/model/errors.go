package model

import (
	"errors"

	"github.com/profstore/profstore/chunkmgr"
	"github.com/profstore/profstore/internal/tally"
	"github.com/profstore/profstore/mmapring"
	"github.com/profstore/profstore/store/internal/invalid"
)

// Errors from opening a store. Package store, which has the same names, says what each means.
var (
	ErrNoStore = chunkmgr.ErrNoStore
	ErrForeign = chunkmgr.ErrForeign
	ErrVersion = chunkmgr.ErrVersion
)

// Errors from writing.
var (
	ErrClosed   = chunkmgr.ErrClosed
	ErrReadOnly = chunkmgr.ErrReadOnly
	ErrFull     = chunkmgr.ErrFull
	ErrTooLarge = chunkmgr.ErrTooLarge
	ErrNoSample = errors.New("no sample to repeat")
	ErrInvalid  = invalid.Err
)

// Errors from reading.
var (
	ErrEvicted   = mmapring.ErrEvicted
	ErrBadIndex  = mmapring.ErrBadIndex
	ErrDamaged   = chunkmgr.ErrDamaged
	ErrPartial   = errors.New("the answer is partial")
	ErrNoSession = errors.New("no such session")
	ErrNoData    = errors.New("nothing matches")
	ErrAmbiguous = errors.New("these values cannot be added")
	ErrOverflow  = tally.ErrOverflow
)
