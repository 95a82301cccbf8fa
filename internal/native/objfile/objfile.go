// Package objfile answers two questions about an instruction in an ELF file: which function and
// line it belongs to, and how to find its caller.
//
// Instructions go by their offset in the file, which is the same wherever it is loaded. Each table
// is read when it is first needed, and one that is damaged costs only what it would have told.
package objfile

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"sync"

	"github.com/profstore/profstore/internal/native/mangled"
	"github.com/profstore/profstore/internal/native/unwind"
	"github.com/profstore/profstore/store"
)

// A File is a program or a shared library. It is not safe for concurrent use.
type File struct {
	BuildID string // in hexadecimal, or empty

	image   *image
	opts    Options
	debug   func() *image // the separate debug file, or else image
	closers []io.Closer

	ehFrame, debugFrame func() unwind.Table
	symbols             func() symbolTable
	goTable             func() *goTable
	dwarf               func() *debugInfo
}

// Options say what lies around a File.
type Options struct {
	Path      string      // where it is, to find a debug file beside it
	DebugDirs []string    // folders that have a .build-id folder
	Warn      func(error) // is told of each table that cannot be read
}

// New reads the headers of a file of the given size. r must stay open until Close.
func New(r io.ReaderAt, size int64, opts Options) (*File, error) {
	img, err := openImage(r, size)
	if err != nil {
		return nil, err
	}
	f := &File{BuildID: img.buildID(), image: img, opts: opts}
	f.debug = sync.OnceValue(f.findDebugFile)
	f.ehFrame = lazily(f, ".eh_frame", img.ehFrame)
	f.debugFrame = lazily(f, ".debug_frame", func() (unwind.Table, error) { return f.debug().debugFrame() })
	f.symbols = lazily(f, "symbol table", func() (symbolTable, error) { return readSymbols(img, f.debug()) })
	f.goTable = lazily(f, "Go function table", func() (*goTable, error) { return readGoTable(img) })
	f.dwarf = lazily(f, "DWARF", func() (*debugInfo, error) { return readDebugInfo(f.debug()) })
	return f, nil
}

func lazily[T any](f *File, what string, read func() (T, error)) func() T {
	return sync.OnceValue(func() (table T) {
		f.try(what, func() (err error) {
			table, err = read()
			return err
		})
		return table
	})
}

// try reports a failure to read a table. The libraries panic on some damage.
func (f *File) try(what string, read func() error) {
	if err := catch(read); err != nil && f.opts.Warn != nil {
		f.opts.Warn(fmt.Errorf("its %s cannot be read: %w", what, err))
	}
}

func catch(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is malformed: %v", cause)
		}
	}()
	return read()
}

// Close closes the debug file, if one was opened.
func (f *File) Close() {
	for _, c := range f.closers {
		_ = c.Close() // it was only read
	}
}

// EndsCodeAt reports whether a mapping of the file's code would end at this offset.
func (f *File) EndsCodeAt(offset uint64) bool {
	for _, p := range f.image.code {
		for _, page := range []uint64{4 << 10, 16 << 10, 64 << 10} {
			if (p.Off+p.Filesz+page-1)&^(page-1) == offset {
				return true
			}
		}
	}
	return false
}

// Offset returns where in the file the code is that the linker gave an address.
func (f *File) Offset(address uint64) (offset uint64, ok bool) {
	for _, p := range f.image.code {
		if address-p.Vaddr < p.Filesz {
			return address - p.Vaddr + p.Off, true
		}
	}
	return 0, false
}

func (f *File) address(offset uint64) (address uint64, ok bool) {
	for _, p := range f.image.code {
		if offset-p.Off < p.Filesz {
			return offset - p.Off + p.Vaddr, true
		}
	}
	return 0, false
}

// Rule returns how to find the caller from an instruction, or nil if the file does not say.
func (f *File) Rule(offset uint64) *unwind.Rule {
	address, ok := f.address(offset)
	if !ok || f.image.Machine != elf.EM_X86_64 || f.image.Class != elf.ELFCLASS64 {
		return nil
	}
	if rule, isGo := f.goTable().rule(address); isGo {
		return rule
	}
	if rule := f.ehFrame().Rule(address); rule != nil {
		return rule
	}
	return f.debugFrame().Rule(address)
}

// Locate returns the offset of an instruction's function, or its own if that is unknown, and its
// lines, innermost first. There are none if the function has no name.
func (f *File) Locate(offset uint64) (start uint64, lines []store.Line) {
	address, ok := f.address(offset)
	if !ok {
		return offset, nil
	}
	var outer store.Line
	var entry uint64
	f.try("Go function table", func() error {
		entry, outer = f.goTable().locate(address)
		return nil
	})
	if outer.Function == "" {
		entry, outer.Function = f.symbols().locate(address)
	}
	f.try("DWARF", func() (err error) {
		lines, err = f.dwarf().lines(address)
		return err
	})
	if len(lines) > 0 { // the linker's name is the one that other tools show
		last := &lines[len(lines)-1]
		last.Function = cmp.Or(outer.Function, last.Function)
	} else if outer.Function != "" {
		lines = []store.Line{outer}
	}
	if outer.Function == "" {
		if entry, ok = f.ehFrame().FunctionStart(address); !ok {
			entry = address
		}
	}
	if len(lines) > 0 && lines[len(lines)-1].Function == "" {
		lines = nil
	}
	for i, l := range lines {
		if name := mangled.Readable(l.Function); name != l.Function {
			lines[i].Function, lines[i].SystemName = name, l.Function
		}
	}
	return offset - min(address-entry, offset), lines
}
