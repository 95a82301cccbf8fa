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

// A Guard turns a memory fault in one function into an error. Any other panic passes through.
//
//	defer sys.Arm().Catch(&err)
type Guard struct{ armedBefore bool }

// Arm makes a memory fault in this goroutine a panic, until Catch.
func Arm() Guard { return Guard{debug.SetPanicOnFault(true)} }

// Catch sets *err to ErrFault if there was a fault. It must itself be deferred.
func (g Guard) Catch(err *error) {
	debug.SetPanicOnFault(g.armedBefore)
	if cause := recover(); cause != nil {
		if _, isFault := cause.(addressError); !isFault {
			panic(cause)
		}
		*err = ErrFault
	}
}
