// Package perfevent reads the records of Linux's perf_event_open, from the kernel or from a file.
package perfevent

import "time"

// A Record is something that happened to a thread.
type Record struct {
	Time     time.Duration // on the recording's clock; 0 for what was so before it began
	PID, TID int32
	Event    Event
}

// An Event is a *Sample, *Mmap, *Comm, *Fork, *Exit or *Lost.
type Event interface{ isEvent() }

// A Sample is one look at a thread.
type Sample struct {
	Attr   *Attr
	Period uint64
	CPU    int32 // or -1

	// Kernel and User are the two halves of the call chain that the kernel found, innermost first.
	// Each is an instruction's address, then return addresses.
	Kernel, User []uint64

	// Registers are those of the thread's 64-bit user code, in the order of the bits in
	// Attr.UserRegisters, and Stack is its memory from the stack pointer up.
	Registers []uint64
	Stack     []byte
}

// An Mmap says that code was mapped. It has a BuildID or an Inode, or neither.
type Mmap struct {
	Start, Size, Offset uint64
	Path                string
	BuildID             string // in hexadecimal
	Inode, Generation   uint64
	Kernel              bool
}

// A Comm says that a thread has a new name.
type Comm struct {
	Name string
	Exec bool // its process runs a new program
}

// A Fork says that a thread or a process has begun.
type Fork struct {
	ParentPID, ParentTID int32
	// Earlier says that it began before the recording, and has mappings of its own.
	Earlier bool
}

// An Exit says that a thread has ended.
type Exit struct{}

// Lost counts records for which there was no room.
type Lost struct{ Count uint64 }

func (*Sample) isEvent() {}
func (*Mmap) isEvent()   {}
func (*Comm) isEvent()   {}
func (*Fork) isEvent()   {}
func (*Exit) isEvent()   {}
func (*Lost) isEvent()   {}

// Bytes returns roughly how much memory the record takes.
func (r *Record) Bytes() int {
	const fixed = 200
	switch e := r.Event.(type) {
	case *Sample:
		return fixed + 8*(len(e.Kernel)+len(e.User)+len(e.Registers)) + len(e.Stack)
	case *Mmap:
		return fixed + len(e.Path)
	}
	return fixed
}
