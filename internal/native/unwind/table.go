package unwind

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/frame"
)

// maxProgramBytes bounds the time and memory that one function's entry can take.
const maxProgramBytes = 64 << 10

// A Table is the frame descriptions of a binary. The zero Table has none.
type Table struct{ entries frame.FrameDescriptionEntries }

// ParseTable reads an .eh_frame section that is loaded at address, or a .debug_frame if that is 0.
func ParseTable(section []byte, address uint64) (t Table, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library trusts its input
			err = fmt.Errorf("malformed frame table: %v", cause)
		}
	}()
	entries, err := frame.Parse(wholeEntries(section), binary.LittleEndian, 0, 8, address)
	if err != nil {
		return Table{}, fmt.Errorf("malformed frame table: %w", err)
	}
	// The linker leaves the entries of functions that it has dropped at address 0.
	entries = slices.DeleteFunc(entries, func(e *frame.FrameDescriptionEntry) bool { return e.Begin() == 0 || e.End() <= e.Begin() })
	return Table{entries.Append(nil)}, nil // which sorts them
}

// wholeEntries cuts a section at its terminator, or before an entry that overruns it.
func wholeEntries(section []byte) []byte {
	rest := section
	for len(rest) >= 4 {
		size := uint64(binary.LittleEndian.Uint32(rest))
		if size <= 4 || size > uint64(len(rest)-4) {
			break
		}
		rest = rest[4+size:]
	}
	return section[:len(section)-len(rest)]
}

// FunctionStart returns where the function that holds an address begins.
func (t Table) FunctionStart(address uint64) (start uint64, ok bool) {
	entry, err := t.entries.FDEForPC(address)
	if err != nil {
		return 0, false
	}
	return entry.Begin(), true
}

// Rule returns the rule for an instruction, or nil if the table has no sound one.
func (t Table) Rule(address uint64) (rule *Rule) {
	defer func() { _ = recover() }() // the library trusts its input
	entry, err := t.entries.FDEForPC(address)
	if err != nil || len(entry.Instructions)+len(entry.CIE.InitialInstructions) > maxProgramBytes {
		return nil
	}
	row, err := entry.EstablishFrame(address)
	if err != nil {
		return nil
	}
	returnAddress, given := row.Regs[row.RetAddrReg]
	if !given {
		return nil
	}
	r := &Rule{
		cfa: row.CFA, saved: []savedRegister{{PC, returnAddress}},
		outermost:       returnAddress.Rule == frame.RuleUndefined,
		signal:          strings.Contains(entry.CIE.Augmentation, "S"),
		hasFramePointer: row.CFA.Rule == frame.RuleCFA && row.CFA.Reg == FP && row.CFA.Offset == 16,
	}
	if r.cfa.Rule == frame.RuleExpression { // which gives the address itself, and not where it is kept
		r.cfa.Rule = frame.RuleValExpression
	}
	for number := range PC {
		if where, saved := row.Regs[uint64(number)]; saved {
			r.saved = append(r.saved, savedRegister{number, where})
		}
	}
	return r
}
