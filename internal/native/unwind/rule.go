package unwind

import (
	"encoding/binary"
	"errors"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/op"
)

// A Rule says, for one instruction, where the caller's registers are.
type Rule struct {
	cfa   frame.DWRule // the canonical frame address: the stack pointer before the call
	saved []savedRegister

	outermost       bool // there is no caller
	signal          bool // the "caller" was interrupted by a signal
	hasFramePointer bool // FP points at this frame
}

type savedRegister struct {
	number int
	frame.DWRule
}

func onStack(register int, offset int64) savedRegister {
	return savedRegister{register, frame.DWRule{Rule: frame.RuleOffset, Offset: offset}}
}

var (
	atEntry        = FixedFrame(0)
	byFramePointer = &Rule{
		cfa:   frame.DWRule{Rule: frame.RuleCFA, Reg: FP, Offset: 16},
		saved: []savedRegister{onStack(PC, -8), onStack(FP, -16)}, hasFramePointer: true,
	}
)

// Outermost returns the rule of a function that nothing has called.
func Outermost() *Rule { return &Rule{outermost: true} }

// FixedFrame returns the rule of a function that has put size bytes below its return address. The
// first of them, if there are any, are the caller's frame pointer.
func FixedFrame(size int64) *Rule {
	r := &Rule{cfa: frame.DWRule{Rule: frame.RuleCFA, Reg: SP, Offset: size + 8}, saved: []savedRegister{onStack(PC, -8)}}
	if size > 0 {
		r.saved, r.hasFramePointer = append(r.saved, onStack(FP, -16)), true
	}
	return r
}

// step returns the caller's registers.
func (r *Rule) step(regs *Registers, memory Memory) (caller Registers, ok bool) {
	cfa, ok := locate(&r.cfa, 0, regs, memory)
	if !ok {
		return caller, false
	}
	caller = *regs
	caller[SP] = cfa
	for i := range r.saved {
		saved := &r.saved[i]
		// A register that cannot be read has been popped already: it lies above the stack's top.
		if value, ok := locate(&saved.DWRule, cfa, regs, memory); ok {
			caller[saved.number] = value
		} else if saved.number == PC {
			return caller, false
		}
	}
	return caller, true
}

func locate(rule *frame.DWRule, cfa uint64, regs *Registers, memory Memory) (uint64, bool) {
	switch rule.Rule {
	case frame.RuleOffset:
		return memory.Word(cfa + uint64(rule.Offset))
	case frame.RuleValOffset:
		return cfa + uint64(rule.Offset), true
	case frame.RuleCFA, frame.RuleRegister:
		if rule.Reg < uint64(len(regs)) {
			return regs[rule.Reg] + uint64(rule.Offset), true
		}
	case frame.RuleValExpression:
		return evaluate(rule.Expression, cfa, regs, memory)
	case frame.RuleExpression:
		if address, ok := evaluate(rule.Expression, cfa, regs, memory); ok {
			return memory.Word(address)
		}
	}
	return 0, false
}

var errUnreadable = errors.New("unreadable memory")

// evaluate runs a DWARF expression. Signal frames, the PLT and realigned stacks have them.
func evaluate(expression []byte, cfa uint64, regs *Registers, memory Memory) (value uint64, ok bool) {
	defer func() { _ = recover() }() // the library panics on one that is cut short
	known := make([]*op.DwarfRegister, len(regs))
	for i, value := range regs {
		known[i] = &op.DwarfRegister{Uint64Val: value}
	}
	program := binary.LittleEndian.AppendUint64([]byte{byte(op.DW_OP_const8u)}, cfa) // each starts with it on the stack
	result, _, err := op.ExecuteStackProgram(*op.NewDwarfRegisters(0, known, binary.LittleEndian, PC, SP, FP, 0), append(program, expression...), 8,
		func(into []byte, address uint64) (int, error) {
			word, ok := memory.Word(address)
			if !ok {
				return 0, errUnreadable
			}
			return copy(into, binary.LittleEndian.AppendUint64(nil, word)), nil
		})
	return uint64(result), err == nil
}
