package objfile

import (
	"cmp"
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"errors"
	"sort"

	"github.com/profstore/profstore/internal/native/unwind"
	"github.com/profstore/profstore/store"
)

// A goTable is the table by which the Go runtime walks its own stacks. Stripping leaves it in.
// The library reads its names and lines, but not the sizes of frames.
type goTable struct {
	names *gosym.Table
	text  uint64 // the address that functions' offsets count from

	functions []byte // count+1 pairs of offsets, of a function's code and of its record; then the records
	count     int
	programs  []byte // each gives a value for every instruction of a function
	flagsAt   int    // in a record
}

var le = binary.LittleEndian

// readGoTable returns nil for a binary that was not built by Go 1.18 or later.
func readGoTable(img *image) (*goTable, error) {
	const go118, go120, headerBytes = 0xfffffff0, 0xfffffff1, 72
	s := cmp.Or(img.Section(".gopclntab"), img.Section(".data.rel.ro.gopclntab"))
	data, err := img.section(s)
	if len(data) < headerBytes || img.Class != elf.ELFCLASS64 {
		return nil, err
	}
	t := &goTable{flagsAt: map[uint32]int{go118: 37, go120: 41}[le.Uint32(data)]}
	if t.flagsAt == 0 {
		return nil, nil
	}
	word := func(i int) uint64 { return le.Uint64(data[8+8*i:]) }
	if word(6) > uint64(len(data)) || word(7) > uint64(len(data)) || word(0) >= (uint64(len(data))-word(7))/8 {
		return nil, errors.New("its header is malformed")
	}
	t.count, t.programs, t.functions = int(word(0)), data[word(6):], data[word(7):]
	if t.text = cmp.Or(word(2), img.goText(s.Addr)); t.text == 0 {
		return nil, errors.New("it does not say where the code starts")
	}
	if t.names, err = gosym.NewTable(nil, gosym.NewLineTable(data, t.text)); err != nil {
		return nil, err
	}
	return t, nil
}

// goText returns where Go's code starts, which is after C's if a C linker was used. The runtime
// keeps it in a structure that begins with the table's address.
func (img *image) goText(table uint64) uint64 {
	const textField = 22 * 8
	data, _ := img.section(cmp.Or(img.Section(".go.module"), img.Section(".noptrdata")))
	for ; len(data) >= textField+8; data = data[8:] {
		if le.Uint64(data) == table {
			return le.Uint64(data[textField:])
		}
	}
	return 0
}

func (t *goTable) locate(address uint64) (start uint64, l store.Line) {
	if t == nil {
		return 0, l
	}
	file, line, function := t.names.PCToLine(address)
	if function == nil {
		return 0, l
	}
	return function.Entry, store.Line{Function: function.Name, File: file, Line: int64(max(line, 0))}
}

// rule is nil in a function that switches stacks, where only the frame pointer leads on.
func (t *goTable) rule(address uint64) (rule *unwind.Rule, isGo bool) {
	const topFrame, writesSP, frameSizesAt = 1, 2, 16
	if t == nil {
		return nil, false
	}
	entry := func(i int) uint64 { return t.text + uint64(le.Uint32(t.functions[8*i:])) }
	i := sort.Search(t.count+1, func(i int) bool { return entry(i) > address }) - 1
	if i < 0 || i == t.count {
		return nil, false
	}
	record := from(t.functions, le.Uint32(t.functions[8*i+4:]))
	switch {
	case len(record) <= t.flagsAt || le.Uint32(record[frameSizesAt:]) == 0: // C that Go's linker took in
		return nil, false
	case record[t.flagsAt]&topFrame != 0:
		return unwind.Outermost(), true
	case record[t.flagsAt]&writesSP != 0:
		return nil, true
	}
	// The program is pairs: a change of the value, and for how many bytes of code it then holds.
	program, size, end := from(t.programs, le.Uint32(record[frameSizesAt:])), int64(-1), entry(i)
	for end <= address {
		change, n := binary.Varint(program)
		length, m := binary.Uvarint(program[max(n, 0):])
		if n <= 0 || m <= 0 || change == 0 {
			return nil, true
		}
		program, size, end = program[n+m:], size+change, end+length
	}
	return unwind.FixedFrame(size), true
}

func from(data []byte, offset uint32) []byte { return data[min(uint64(offset), uint64(len(data))):] }
