// Package invalid words the errors for arguments that break a rule.
package invalid

import (
	"errors"
	"fmt"

	"github.com/profstore/profstore/chunkmgr"
)

// Err is what users know as store.ErrInvalid.
var Err = errors.New("invalid")

// Errorf returns an error that reads "invalid " and then the message, and matches Err.
func Errorf(format string, args ...any) error {
	return fmt.Errorf("%w %s", Err, fmt.Sprintf(format, args...))
}

// TooLarge returns the error for a count that is past its limit.
func TooLarge(what string, got, limit int) error {
	return fmt.Errorf("%w: %d %s, and the limit is %d", chunkmgr.ErrTooLarge, got, what, limit)
}
