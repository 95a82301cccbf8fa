// Package invalid words the errors for arguments that break a rule.
package invalid

import (
	"errors"
	"fmt"
)

// Err is what users know as store.ErrInvalid.
var Err = errors.New("invalid")

// Errorf returns an error that reads "invalid " and then the message, and matches Err.
func Errorf(format string, args ...any) error {
	return fmt.Errorf("%w %s", Err, fmt.Sprintf(format, args...))
}
