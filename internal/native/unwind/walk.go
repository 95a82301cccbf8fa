// Package unwind finds the calls on an x86-64 thread's stack, from its registers and its memory.
//
// It follows the compiler's frame tables where code has them, and frame pointers elsewhere.
package unwind

import "encoding/binary"

// MaxDepth is the most frames that a walk returns.
const MaxDepth = 1024

// kernelChainLimit is the default of kernel.perf_event_max_stack. A chain that long was cut.
const kernelChainLimit = 127

// Registers are a thread's general registers and its program counter, by their numbers in DWARF.
type Registers [17]uint64

// The positions in Registers.
const (
	AX = iota
	DX
	CX
	BX
	SI
	DI
	FP
	SP
	R8 // and so on, to R15
	PC = 16
)

// Memory is what can be read of a process.
type Memory interface {
	Word(address uint64) (value uint64, ok bool)
}

// A StackCopy is the Memory that a sample holds: the top of one stack.
type StackCopy struct {
	Start uint64
	Bytes []byte
}

// Word implements Memory.
func (s *StackCopy) Word(address uint64) (uint64, bool) {
	if at := address - s.Start; at < uint64(len(s.Bytes)) && len(s.Bytes[at:]) >= 8 {
		return binary.LittleEndian.Uint64(s.Bytes[at:]), true
	}
	return 0, false
}

// Code is what is known about a process's instructions.
type Code interface {
	// Rule returns the rule for an instruction, which is nil if there is none, and whether the
	// address is in code at all.
	Rule(address uint64) (rule *Rule, isCode bool)
}

// A Thread is a thread at one moment.
type Thread struct {
	Registers Registers
	Memory    Memory
	// Chain, if there is one, is what the kernel found by following frame pointers: the program
	// counter, then return addresses. It reaches where Memory does not.
	Chain []uint64
}

// Walk appends an address in each frame to calls, innermost first. For a caller, that is in its
// call instruction. whole says that the walk reached the thread's first frame.
func (t *Thread) Walk(code Code, calls []uint64) (_ []uint64, whole bool) {
	regs, at := t.Registers, t.Registers[PC]
	for range MaxDepth {
		rule, isCode := code.Rule(at)
		switch {
		case !isCode && at != regs[PC]:
			return calls, false
		case !isCode: // a call through a bad pointer
			rule = atEntry
		case rule == nil:
			rule = byFramePointer
		case rule.signal:
			at = regs[PC] // nothing called it: the kernel made the handler return there
		}
		calls = append(calls, at)
		if rule.outermost || rule == byFramePointer && regs[FP] == 0 {
			return calls, true
		}
		caller, ok := rule.step(&regs, t.Memory)
		switch {
		case !ok && rule.hasFramePointer:
			return t.continueByChain(code, regs[FP], calls)
		case !ok, caller[SP] == regs[SP] && caller[PC] == regs[PC]:
			return calls, false
		case caller[PC] == 0 && !rule.signal:
			return calls, rule.hasFramePointer
		}
		if regs, at = caller, caller[PC]; !rule.signal {
			at--
		}
	}
	return calls, false
}

// continueByChain appends the callers of the frame at fp, if the kernel's walk came through it.
func (t *Thread) continueByChain(code Code, fp uint64, calls []uint64) (_ []uint64, whole bool) {
	link, ok := t.Registers[FP], true
	for i := 1; ok && i < len(t.Chain); i++ {
		if link != fp {
			link, ok = t.Memory.Word(link)
			continue
		}
		for _, returnTo := range t.Chain[i:] {
			if _, isCode := code.Rule(returnTo - 1); !isCode {
				return calls, true // below the last function that keeps a frame pointer
			}
			calls = append(calls, returnTo-1)
		}
		return calls, len(t.Chain) < kernelChainLimit
	}
	return calls, false
}
