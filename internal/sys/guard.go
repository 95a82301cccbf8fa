// Package sys wraps the system calls that differ between platforms. The file
// format depends on none of them.
package sys

import (
	"errors"
	"runtime"
	"runtime/debug"
)

// ErrFault reports that mapped memory could not be touched: the file was
// truncated, or the disk is full or failing.
var ErrFault = errors.New("mapped file is truncated, or its disk is full or failing")

type addressError interface {
	runtime.Error
	Addr() uintptr
}

// Guard runs touch and turns a memory fault in it into ErrFault. Any other
// panic passes through.
func Guard(touch func() error) (err error) {
	before := debug.SetPanicOnFault(true)
	defer func() {
		debug.SetPanicOnFault(before)
		switch cause := recover(); cause.(type) {
		case nil:
		case addressError:
			err = ErrFault
		default:
			panic(cause)
		}
	}()
	return touch()
}
